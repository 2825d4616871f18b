"""How many secrets `pairtty mask` hides, how much other text it changes, and what hostile lines cost it."""

import gzip
import hashlib
import itertools
import json
import os
import re
import string
import subprocess
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from . import samples
from .report import Report
from .world import PAIRTTY, ROOT, new_world

SEED = 1
ROUNDS = 20
PASSWORDS = 20_000
MANUALS = 200
MASK = re.compile(r"\[masked: [a-z ]+\]")

ALPHABETS = {
    "letters, digits and signs": samples.PRINTABLE,
    "letters and digits": samples.ALNUM,
    "letters": string.ascii_letters,
    "small letters and digits": samples.ALPHABETS["lower"],
}
NAMED = [
    "DB_PASSWORD=«{}»",
    "export API_TOKEN='«{}»'",
    "  password: «{}»",
    'db_password    = "«{}»"',
    '  "clientSecret": "«{}»",',
    "# old: passwd = «{}»",
    "psk=«{}»",
    "> X-Api-Key: «{}»",
]
HOSTILE = [
    "password=",
    "password ",
    'token="',
    "name: password ",
    '"token":"' + "k9Lm2xQ7z" * 40 + '",',
    "a://b:",
    "ghp_",
    "mysql -u ",
    "curl -u a ",
    "snmp-server user ",
    "$6$",
    'apiVersion "data":{',
    "-----BEGIN PRIVATE KEY-----",
    "token=k9Lm2xQ7zAb4 k9Lm2xQ7z",
]


def masked(text: str) -> str:
    with new_world() as world:
        done = subprocess.run(
            [PAIRTTY, "mask"], input=text.encode(), env=world.environment, capture_output=True, check=True
        )
    return done.stdout.decode()


def secrets(marked: str) -> Iterator[tuple[bool, str, str]]:
    """For each secret in the text: whether no character of it is left, its line, and what became of that."""
    lines = marked.split("\n")
    for line, result in zip(lines, masked(re.sub("[«»]", "", marked)).split("\n"), strict=True):
        if "«" not in line:
            continue
        # Each mask may stand for any text, and the rest must be as it was.
        found = re.fullmatch("(.+?)".join(map(re.escape, MASK.split(result))), re.sub("[«»]", "", line))
        hidden = [found.span(group + 1) for group in range(len(found.groups()))] if found else []
        for count, secret in enumerate(re.finditer("«.*?»", line)):
            start, end = secret.start() - 2 * count, secret.end() - 2 * count - 2
            yield any(first <= start and end <= last for first, last in hidden), line, result


def share(counts: Counter[bool]) -> str:
    return f"{counts[True] / counts.total():.2%} of {counts.total():,}"


def found(report: Report) -> None:
    dice, results = Random(SEED), {}
    for name in ("known.txt", "held-out.txt"):
        groups: dict[str, Counter[bool]] = {}
        for sample in samples.load(name):
            text = "$ cat\n".join(sample.filled(dice) for _ in range(ROUNDS))
            groups.setdefault(sample.group, Counter()).update(is_hidden for is_hidden, *_ in secrets(text))
        results[name] = groups | {"all": sum(groups.values(), Counter())}
    known, held_out = results.values()
    rows = [(group, share(known[group]), share(held_out[group])) for group in known]
    report.table("Secrets that are masked whole", ["samples", "known", "held out"], rows)
    for name, counts in (("known", known["all"]), ("held-out", held_out["all"])):
        report.bar(f"98% of the {name} samples' secrets are masked whole", counts[True] >= 0.98 * counts.total())


def named(dice: Random, alphabet: str) -> str:
    return "".join(NAMED[at % len(NAMED)].format(samples.password(dice, alphabet)) + "\n" for at in range(PASSWORDS))


def passwords(report: Report) -> None:
    dice = Random(SEED)
    missed = {name: sum(not each for each, *_ in secrets(named(dice, signs))) for name, signs in ALPHABETS.items()}
    rows = [(name, f"{PASSWORDS:,}", str(count)) for name, count in missed.items()]
    report.table("Random passwords of 12 to 24 characters after a telling name", ["made of", "tried", "missed"], rows)
    report.bar("each is masked whole", not any(missed.values()))


def texts(paths: Iterable[Path]) -> str:
    """The text of those that are text."""
    kept = []
    for path in sorted(paths):
        if path.is_file() and not path.is_symlink():
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            kept += [] if b"\0" in data else [data.decode(errors="replace").rstrip("\n") + "\n"]
    return "".join(kept)


def output(*words: str) -> str:
    return subprocess.run(words, cwd=ROOT, capture_output=True, check=True).stdout.decode(errors="replace")


def clean_texts() -> dict[str, str]:
    every = sorted(page for page in Path("/usr/share/man").glob("man[1578]/*.gz") if not page.is_symlink())
    # A program may have thousands, one for each of its commands.
    by_program = itertools.groupby(every, lambda page: re.split("[-_.]", page.name)[0])
    pages = [page for _, own in by_program for page in itertools.islice(own, MANUALS)]
    render = 'for page; do zcat "$page" | mandoc -T utf8; done; true'
    # Only the files that are as their package has them, since an edited one may have a real secret.
    listed = (line.split() for line in output("dpkg-query", "-W", "-f", "${Conffiles}\n").splitlines() if line)
    settings = [Path(path) for path, digest, *_ in listed if is_unchanged(Path(path), digest)]
    packages = json.loads(output("cargo", "metadata", "--locked", "--format-version", "1"))["packages"]
    crates = [Path(package["manifest_path"]).parent for package in packages if package["source"]]
    locks = [ROOT / "Cargo.lock", *ROOT.glob("*/package-lock.json"), *ROOT.glob("*/*/package-lock.json")]
    return {
        "Debian's documentation": texts(Path("/usr/share/doc").rglob("*")),
        "manual pages": re.sub(".\b", "", output("sh", "-c", render, "sh", *map(str, pages))),
        "default settings": texts(settings),
        "the dependencies' sources": texts(path for crate in crates for path in crate.rglob("*")),
        "lock files": texts(locks),
    }


def is_unchanged(path: Path, digest: str) -> bool:
    return os.access(path, os.R_OK) and path.is_file() and hashlib.md5(path.read_bytes()).hexdigest() == digest


def changed(text: str) -> list[tuple[str, str]]:
    pairs = zip(text.split("\n"), masked(text).split("\n"), strict=True)
    return [(line, result) for line, result in pairs if line != result]


def spared(report: Report) -> None:
    counts = {name: (text.count("\n"), len(changed(text))) for name, text in clean_texts().items()}
    lines, changes = counts["all"] = (
        sum(count[0] for count in counts.values()),
        sum(count[1] for count in counts.values()),
    )
    rows = [(name, f"{total:,}", f"{count:,}") for name, (total, count) in counts.items()]
    report.table("Text without secrets", ["text", "lines", "changed"], rows)
    report.bar(f"at most 1 line in 20,000 is changed (1 in {lines // max(changes, 1):,})", changes * 20_000 <= lines)


def hostile(report: Report) -> None:
    def seconds(piece: str, size: int) -> float:
        text, start = (piece * (size // len(piece)) + "\n") * ((4 << 20) // size), time.perf_counter()
        masked(text)
        return time.perf_counter() - start

    times = {piece: [min(seconds(piece, size) for _ in range(3)) for size in (64 << 10, 1 << 20)] for piece in HOSTILE}
    rows = [(f"`{piece[:28]}`", *(f"{each:.2f} s" for each in pair)) for piece, pair in times.items()]
    report.table("4 MiB of one piece, repeated", ["piece", "in lines of 64 KiB", "in lines of 1 MiB"], rows)
    worst = max(long / short for short, long in times.values())
    report.bar(f"lines 16 times as long cost at most twice as much for each byte ({worst:.2f})", worst <= 2)


def masking(report: Report) -> None:
    for part in (found, passwords, spared, hostile):
        part(report)
