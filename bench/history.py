"""Asking the history of many old sessions, and what the lines' times cost."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .client import Client
from .floods import FLOOD_BYTES, flood, flood_file, flood_on_enter, words
from .passthrough import THROUGH
from .report import Report, ratio, spread
from .search import in_turn
from .world import PAIRTTY, Terminal, World, new_world

SESSIONS = 10_000
COMMANDS = 100
OUTPUT_LINES = 5
DAY_MS = 86_400_000
DAYS = 365
ROUNDS = 11
FLOODS = 15

# So many sessions have the one command, the one failure and the one line of output that are sought.
RARE = 10
USUAL = ["git status", "ls -l /var/log", "systemctl status nginx", "df -h", "tail -n 5 /var/log/app/access.log"]


def write_session(home: Path, number: int, started_ms: int, outputs: list[str], is_rare: bool) -> None:
    """Its files, as docs/logs.md has them. Its record and its audit are empty, since no query here opens those."""
    name, session_id = f"web{number % 200}", f"{started_ms:x}-{number:x}"
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(started_ms // 1000))}"
    records, log = ['{"format":1,"command":["bash"],"kind":"pty","spawned":false}\n'], []
    for at in range(COMMANDS):
        command, code, output = USUAL[(number + at) % len(USUAL)], 0, outputs[(number * 7 + at) % len(outputs)]
        if is_rare and at == 50:
            command, code = "pg_ctl promote", 1
        elif is_rare and at == 70:
            output = "write: No space left on device\n" + output.partition("\n")[2]
        line = at * (OUTPUT_LINES + 1) + 1
        fields = [at + 1, started_ms + at * 1000, 12, code, line, line + 1, line + 1 + OUTPUT_LINES]
        records.append("\x1e" + "\t".join(map(str, fields)) + f"\tperson\tme@{name}:/srv\n{command}\n")
        log.append(f"me@{name}:/srv$ {command}\n{output}")
    (home / f"log/{stem}.log").write_text("".join(log))
    (home / f"log/{stem}.audit.jsonl").touch()
    (home / f"history/{stem}.{session_id}.commands").write_text("".join(records))
    (home / f"history/{stem}.{session_id}.{started_ms + COMMANDS * 1000:x}.json").touch()


def write_sessions(world: World, count: int) -> Path:
    """Spreads them evenly over the last year, and returns the folder of their logs."""
    home, rng, now_ms = world.home / ".pairtty", random.Random(7770), int(time.time() * 1000)
    for folder in (home, home / "log", home / "history"):
        folder.mkdir(mode=0o700)
    line = "2026-01-01T00:00:00Z INFO [{:08x}] {}\n"
    lines = [line.format(rng.randrange(1 << 32), " ".join(words(rng))) for _ in range(1000 * OUTPUT_LINES)]
    outputs = ["".join(lines[at : at + OUTPUT_LINES]) for at in range(0, len(lines), OUTPUT_LINES)]
    for number in range(count):
        started_ms = now_ms - 3_600_000 - number * (DAYS * DAY_MS // count)
        write_session(home, number, started_ms, outputs, number % (count // RARE) == 0)
    os.sync()
    return home / "log"


def queries(report: Report, count: int) -> None:
    with new_world() as world:
        logs, client = write_sessions(world, count), Client(world, [PAIRTTY, "mcp"])
        last_day = COMMANDS * sum(3_600_000 + n * (DAYS * DAY_MS // count) < DAY_MS for n in range(count))

        def ask(wanted: str, times: int, arguments: dict[str, object], _: int) -> None:
            found = client.call("history", **arguments)
            assert found.count(wanted) == times, found

        def whole_day(_: int) -> None:
            found = subprocess.check_output([PAIRTTY, "history", "--since", "1d", "--json"], env=world.environment)
            assert len(json.loads(found)["entries"]) >= last_day - COMMANDS, found[-200:]

        def ripgrep(_: int) -> None:
            found = subprocess.check_output(["rg", "--no-config", "-n", "No space left", logs])
            assert found.count(b"\n") == RARE, found

        works: dict[str, Callable[[int], object]] = {
            "the last day": partial(ask, "earlier ones with until", 1, {"since": "1d", "max_bytes": 8000}),
            "all of the last day, by `pairtty history --json`": whole_day,
            "a command": partial(ask, "pg_ctl promote", RARE, {"grep": "^pg_ctl"}),
            "the failures": partial(ask, "[exit 1;", RARE, {"failed": True}),
            "a line of output": partial(ask, "No space left", RARE, {"grep": "No space left"}),
            "that line, by ripgrep": ripgrep,
        }
        times = in_turn(ROUNDS, works)
        size = sum(log.stat().st_size for log in logs.iterdir())
    title = f"The history of {count:,} sessions, with {count * COMMANDS:,} commands and {size / 1e6:.0f} MB of logs"
    report.table(title, ["asked for", "time"], [(name, spread(each, "ms", 0)) for name, each in times.items()])
    for name, bar in [("the last day", 50), ("a command", 1000), ("the failures", 1000)]:
        took = ratio(times[name], [1])
        report.bar(f"asking for {name} takes under {bar} ms ({took:.0f})", took < bar)
    report.share(
        "a search of all output", "ripgrep's", ratio(times["a line of output"], times["that line, by ripgrep"]), 2
    )


def cat_once(program: str, file: Path) -> tuple[float, float]:
    """The seconds that `cat` takes under `program`, and the size of its times as a share of its log's."""
    with new_world() as world:
        with Terminal(world, [program, *THROUGH["wrap"](world, flood_on_enter(file))[1:]]) as terminal:
            terminal.read_until(b"READY")
            terminal.settle(0.1)
            seconds = flood(terminal)
            terminal.settle(0.5)
        times, log = (sum(one.stat().st_size for one in world.home.glob(f".pairtty/{it}/*")) for it in ("times", "log"))
        return seconds, times / log


def cost_of_times(report: Report, size: int, rounds: int) -> None:
    """Times can't be turned off, so `cat` is compared with a build that has none, if one is named."""
    untimed = os.environ.get("PAIRTTY_UNTIMED")
    programs = {"with times": PAIRTTY} | ({"a build without": untimed} if untimed else {})
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
    with flood_file(size=size) as file:
        for _ in range(rounds):
            for name, program in programs.items():
                results[name].append(cat_once(program, file))
    seconds = {name: [took for took, _ in each] for name, each in results.items()}
    rows = [(name, spread(each, "s")) for name, each in seconds.items()]
    report.table(f"`cat` of {size / 1e6:.0f} MB", ["", "time"], rows)
    share = max(share for _, share in results["with times"])
    report.bar(f"the times add under 2% to the log's size ({share:.3%})", 0 < share < 0.02)
    if untimed:
        added = ratio(*seconds.values()) - 1
        report.bar(f"they add under 2% to `cat` ({added:+.1%})", added < 0.02)
    else:
        print("- Not measured: what they add to `cat`. Set PAIRTTY_UNTIMED to a build that has no times.")


def history(report: Report) -> None:
    queries(report, SESSIONS)
    cost_of_times(report, FLOOD_BYTES, FLOODS)
