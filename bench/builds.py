"""This build and the static one, beside an earlier release."""

import os
import platform
import time
from collections.abc import Callable
from pathlib import Path

from .client import Client
from .floods import flood_file
from .history import cat_once
from .jobs import start_ms
from .processes import hosts, memory_mib
from .report import Report, ratio, spread
from .resources import SETTLE_S
from .world import PAIRTTY, ROOT, new_world

STATIC = ROOT / f"target/{platform.machine()}-unknown-linux-musl/release/pairtty"
EARLIER = "the earlier release"
HOSTS, STARTS, FLOODS = 5, 61, 15
MOST = 1.1


def private_mib(program: str, commands: list[str]) -> list[float]:
    """The private pages of several hosts, each of which has run `commands` in a login bash."""
    with new_world() as world:
        client = Client(world, [program, "mcp"])
        for name in (f"s{number}" for number in range(HOSTS)):
            assert "[matched" in client.call("spawn", name=name, wait_for="me@box")
            for command in commands:
                assert "[exit 0" in client.call("run", session=name, command=command)
        time.sleep(SETTLE_S)
        return [memory_mib([host], "Anonymous") for host in hosts(world)]


def in_turn(programs: dict[str, str], rounds: int, measure: Callable[[str], float]) -> list[list[float]]:
    all_rounds = [[measure(program) for program in programs.values()] for _ in range(rounds)]
    return [list(column) for column in zip(*all_rounds, strict=True)]


def builds(report: Report) -> None:
    earlier = os.environ.get("PAIRTTY_EARLIER")
    if not earlier:
        print("\n- Not measured: an earlier release. Set PAIRTTY_EARLIER to its program.")
        return
    programs = {EARLIER: str(Path(earlier).resolve()), "this build": PAIRTTY}
    if STATIC.exists():
        programs["the static build"] = str(STATIC)
    commands = ["true", "seq 200000", "echo hi"]
    with new_world() as world, flood_file() as file:
        results = {
            ("an idle host's private memory", "MiB"): [private_mib(it, []) for it in programs.values()],
            ("the same after three commands", "MiB"): [private_mib(it, commands) for it in programs.values()],
            ("the server's start", "ms"): in_turn(programs, STARTS, lambda it: start_ms(world, [it, "mcp"])),
            ("`cat` of 100 MB", "s"): in_turn(programs, FLOODS, lambda it: cat_once(it, file)[0]),
        }
    rows = [(what, *(spread(one, unit) for one in columns)) for (what, unit), columns in results.items()]
    report.table("Beside an earlier release", ["", *programs], rows)
    for (what, _), (theirs, *ours) in results.items():
        for name, column in zip(list(programs)[1:], ours, strict=True):
            share = ratio(column, theirs)
            report.bar(f"in {name}, {what} is at most {MOST} × that of {EARLIER} ({share:.2f})", share <= MOST)
