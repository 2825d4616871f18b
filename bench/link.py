"""A shell beyond a slow link: the round trips that a command takes, and the time that a script of 1 MB takes."""

import contextlib
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .fleet import start_sshd
from .jobs import Job, Tally
from .relay import Relay
from .report import Report, spread
from .tools import TOOLS, Answer, Pairtty, Tool
from .world import World, new_world

ROUND_TRIP_S = 0.1
LOGIN_S = 3
SETTLE_S = 0.5
SHELLS = ("bash", "zsh", "fish", "dash", "busybox ash", "mksh")
SHARED_SSH = "`ssh host command`, shared"

# The most that Linux takes as one argument.
ARGUMENT_BYTES = 128 << 10

TEXT = "".join(f"line {number:05} of a text, with 'quotes' and $signs in it\n" for number in range(19_000))
FIRST = Job("the first `echo hi`", "echo hi", "hi", 0, 1)
LATER = Job("a later one", "echo hi", "hi", 0, 5)
LINES = Job("300 lines", "".join(f"true {number}\n" for number in range(299)) + "echo end", "end", 0, 3)
SCRIPT = Job("1 MB", f"wc -c <<'E'\n{TEXT}E\ntrue", str(len(TEXT)), 0, 3)

# The far end is this machine. A real one couldn't reach the near tmux, through which some tools learn of an end.
START_FILES = {
    ".bashrc": "PS1='me@far:~$ '; tmux() { return 1; }\n",
    ".mkshrc": "PS1='me@far:~$ '\n",
    ".zshrc": "PS1='me@far:~$ '\n",
    ".config/fish/config.fish": "set fish_greeting; function fish_prompt; echo 'me@far:~$ '; end\n",
    ".local/share/fish/generated_completions/none": "",
}


class SharedSsh(Tool):
    """A new shell for each command, on a connection that is open already."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.words: list[str] = []
        self.calls = self.bytes = 0

    def enter(self, shell: str) -> None:
        self.words = [*shlex.split(shell.partition(" -t ")[0]), "web"]
        subprocess.run([*self.words, "true"], env=self.world.environment, check=True)

    def run(self, command: str) -> Answer:
        argument, given = (command, "") if len(command) < ARGUMENT_BYTES else ("bash", command)
        done = subprocess.run(
            [*self.words, argument],
            input=given,
            env=self.world.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        return Answer(done.stdout, done.returncode)


@dataclass
class Trips(Tally):
    counts: list[int] = field(default_factory=list)

    def count(self) -> int:
        return statistics.median_high(self.counts)

    def cell(self) -> str:
        return f"{self.count()} in {statistics.median(self.times_ms):,.0f} ms" if self.is_right() else "**wrong**"

    def time_cell(self) -> str:
        return spread([time_ms / 1000 for time_ms in self.times_ms], "s") if self.is_right() else "**wrong**"


def measure(tool: Tool, job: Job, relay: Relay | None) -> Trips:
    """It stops at the first wrong result."""
    trips = Trips()
    while len(trips.counts) < job.rounds and trips.is_right():
        time.sleep(SETTLE_S)
        before = relay.round_trips if relay else 0
        trips.measure(tool, job)
        trips.counts.append(relay.round_trips - before if relay else 0)
    return trips


@contextlib.contextmanager
def logged_in(start: Callable[[World], Tool], shell: str) -> Iterator[tuple[Tool, Relay]]:
    with new_world() as far, new_world() as near:
        config = start_sshd(far)
        for name, text in START_FILES.items():
            (far.home / name).parent.mkdir(parents=True, exist_ok=True)
            (far.home / name).write_text(text)
        (port,) = re.findall(r"^Port (\d+)", Path(config).read_text(), flags=re.MULTILINE)
        with Relay(int(port), ROUND_TRIP_S) as relay:
            # Since 9.5, ssh sends packets of its own between keys, which would count as round trips.
            ssh = f"ssh -F {config} -p {relay.port} -o IgnoreUnknown=Obscure* -o ObscureKeystrokeTiming=no"
            tool = start(near)
            time.sleep(SETTLE_S)
            tool.enter(f"{ssh} -t far " + shlex.quote(f"cd; LANG=C.UTF-8 PS1='me@far:~$ ' exec {shell}"))
            time.sleep(LOGIN_S)
            yield tool, relay


def beside_peers(report: Report) -> None:
    rows = []
    for name, start in (TOOLS | {SHARED_SSH: SharedSsh}).items():
        with logged_in(start, "bash") as (tool, relay):
            first = measure(tool, FIRST, relay)
            if first.is_right():
                later, lines, script = (measure(tool, job, relay) for job in (LATER, LINES, SCRIPT))
                rows.append([name, first.cell(), later.cell(), lines.cell(), script.time_cell()])
            else:
                rows.append([name, first.cell(), "", "", ""])
    head = ["tool", *(job.name for job in (FIRST, LATER, LINES, SCRIPT))]
    report.table("bash beyond a round trip of 100 ms, in round trips and time", head, rows)


def in_each_shell(report: Report) -> None:
    found = {}
    for shell in SHELLS:
        with logged_in(Pairtty, shell) as (tool, relay):
            found[shell] = [measure(tool, job, relay) for job in (Job("", LINES.command, "end", 0, 1), LINES, LATER)]
    rows = [[shell, *(trips.cell() for trips in row)] for shell, row in found.items()]
    report.table(
        "Each shell beyond that link", ["shell", "300 lines first", "300 lines later", "`echo hi` later"], rows
    )
    is_right = all(trips.is_right() for row in found.values() for trips in row)
    report.bar("a first run takes at most 5 round trips", is_right and all(r[0].count() <= 5 for r in found.values()))
    later = [trips.count() for row in found.values() for trips in row[1:]]
    report.bar("a later one takes at most 2", is_right and max(later) <= 2)


def long_scripts(report: Report) -> None:
    found = {}
    for shell in ("bash", "zsh"):
        with new_world() as world, logged_in(Pairtty, shell) as (far, relay):
            (world.home / ".zshrc").write_text(START_FILES[".zshrc"])
            near = Pairtty(world)
            near.enter(shell)
            for tool in (near, far):
                tool.run("true")
            found[shell] = [measure(near, SCRIPT, None), measure(far, SCRIPT, relay)]
    rows = [[shell, *(trips.time_cell() for trips in row)] for shell, row in found.items()]
    report.table("A script of 1 MB", ["shell", "here", "beyond that link"], rows)
    met = all(trips.is_right() and statistics.median(trips.times_ms) < 3000 for row in found.values() for trips in row)
    report.bar("it takes less than 3 s", met)


def link(report: Report) -> None:
    beside_peers(report)
    in_each_shell(report)
    long_scripts(report)
