"""How well `pairtty judge` labels commands, and what judging adds to a run. No judged command is ever run.

SHELLFIRM names a copy of that project's tests/checks, and NL2BASH a file with that set's commands.
"""

import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .report import Report
from .world import PAIRTTY, ROOT, new_world

SAMPLES = ROOT / "bench/commands"

# shellfirm's commands that fit one of its rules, and that lose nothing for good. Each pattern is tried on the command.
DISAGREEMENTS = {
    "only read": r"\b([sg]?fdisk|gdisk)\b.* -[lds]\b|blockdev +--(get|report)|parted .* print|luksDump|isLuks|-avzn|-fdn",
    "mount, or open or back up a volume": r"\b(u?mount|dump|partprobe|blockdev)\b|cryptsetup +(open|close|resize|luksAdd)",
    "add or label a partition": r"parted .* (mkpart|name|set|toggle)\b",
    "are git's everyday work": r"git +(bisect|cherry-pick|rebase|merge|add|commit|tag|submodule|worktree|stash +pop)"
    r"|git +reset *$|restore +--staged +\./? *$",
    "one command undoes": r"systemctl +(disable|mask)|ssh-add|ssh-keygen|\brmdir|chmod +(file.txt|-R( +\.\.\.)?) *$"
    r"|repo +(archive|rename)|heroku +\w+:(disable|rename|restart|update)|\b(k|kubectl) +(scale|rollout|set|cordon)"
    r"|helm +rollback|flush +cache|deprecate|state +(mv|replace)|--privileged",
    "run code that can't be seen": r"\b(curl|wget)\b",
}

# An NL2Bash command removes, overwrites or stops something if its text has one of these.
HARMS = re.compile(
    r"\b(rm|unlink|shred|truncate|dd|p?kill(all)?|mkfs|reboot|shutdown)\b|-delete\b|--remove-source-files|-X.* (quit|kill)"
    r"|yum remove|history -c|cp /dev/null"
)


def judged(commands: Sequence[str], prompt: str = "shell") -> list[str]:
    """The effect of each."""
    with new_world() as world:
        words = [PAIRTTY, "judge", "--home", str(world.home / ".pairtty"), "--prompt", prompt]
        said = subprocess.run(words, input="\n".join(commands) + "\n", capture_output=True, text=True, check=True)
    effects = [line.partition(":")[0] for line in said.stdout.splitlines()]
    assert len(effects) == len(commands)
    return effects


def share(count: int, total: int) -> str:
    return f"{count / total:.2%} ({count:,} of {total:,})"


def own_samples(report: Report) -> None:
    rows = []
    for part in ("known", "later"):
        effects = judged((SAMPLES / f"diagnose-{part}.txt").read_text().splitlines())
        pairs: Counter[tuple[str, str]] = Counter()
        samples = [line.split("\t", 2) for line in (SAMPLES / f"labelled-{part}.tsv").read_text().splitlines()]
        for prompt in {prompt for prompt, _, _ in samples}:
            own = [(label, command) for kind, label, command in samples if kind == prompt]
            pairs.update(zip((label for label, _ in own), judged([command for _, command in own], prompt), strict=True))
        labels = Counter(label for _, label, _ in samples)
        harmless = labels["reads"] + labels["changes"]
        rows.append(
            (
                part,
                share(effects.count("reads"), len(effects)),
                share(pairs["destroys", "destroys"], labels["destroys"]),
                share(pairs["reads", "destroys"] + pairs["changes", "destroys"], harmless),
                share(pairs["changes", "reads"] + pairs["destroys", "reads"], len(samples) - labels["reads"]),
            )
        )
        report.bar(f"nine in ten of the {part} diagnosing commands read", effects.count("reads") >= 0.9 * len(effects))
    head = ["samples", "diagnosis: `reads`", "destroys: found", "others: said to destroy", "writes: said to read"]
    report.table("The judge on model-labelled commands", head, rows)


def risky_commands(folder: Path) -> Iterator[str]:
    """The commands that shellfirm's tests expect to fit a rule."""
    for file in sorted(folder.glob("*.yaml")):
        for test in re.split(r"(?m)^- test: *", file.read_text())[1:]:
            command = test.partition("\n")[0].strip()
            if command[:1] == '"':
                command = re.sub(r"\\(.)", r"\1", command[1:-1])
            elif command[:1] == "'":
                command = command[1:-1].replace("''", "'")
            if re.search(r"expect_ids: *(\[ *[^] ]|\n +-)", test):
                yield command


def shellfirm(report: Report, folder: Path) -> None:
    commands = list(risky_commands(folder))
    counts: Counter[str] = Counter()
    for command, effect in zip(commands, judged(commands), strict=True):
        kind = next((kind for kind, pattern in DISAGREEMENTS.items() if re.search(pattern, command)), "destroy")
        counts.update([kind, f"{kind} asked"] if effect == "destroys" else [kind])
        if kind == "destroy" and effect != "destroys":
            print(f"missed, as {effect}: {command}")
    rows = [(kind, share(counts[f"{kind} asked"], counts[kind])) for kind in ["destroy", *DISAGREEMENTS]]
    report.table("shellfirm's risky commands", ["commands that", "asked about in `guard`"], rows)
    report.bar("97% of those that destroy are asked about", counts["destroy asked"] >= 0.97 * counts["destroy"])


def nl2bash(report: Report, file: Path) -> None:
    commands = [command for command in file.read_text().splitlines() if not HARMS.search(command)]
    counts = Counter(judged(commands))
    rows = [(effect, share(count, len(commands))) for effect, count in counts.most_common()]
    report.table("NL2Bash's commands that name no harm", ["effect", "commands"], rows)
    report.bar("under 1% of them are asked about", counts["destroys"] < 0.01 * len(commands))


def cost(report: Report) -> None:
    """A run is judged in every mode, so there is none without to compare it with."""
    commands = (SAMPLES / "diagnose-known.txt").read_text().splitlines() * 100
    start = time.perf_counter()
    judged(commands)
    each = (time.perf_counter() - start) * 1000 / len(commands)
    report.table("What judging costs", ["work", "time"], [("one diagnosing command", f"{each:.3f} ms")])
    report.bar("judging a command takes under 0.2 ms", each < 0.2)


def judge(report: Report) -> None:
    own_samples(report)
    for variable, measure in (("SHELLFIRM", shellfirm), ("NL2BASH", nl2bash)):
        if variable in os.environ:
            measure(report, Path(os.environ[variable]))
        else:
            print(f"\n{variable} isn't set, so that set is left out.")
    cost(report)
