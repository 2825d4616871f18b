"""Each job at its usual size and at ten times that, to find what grows faster than the job."""

import statistics
import subprocess
import time
from collections.abc import Callable

from .floods import FLOOD_BYTES, KINDS, flood_file
from .jobs import Job, measure, start_ms
from .passthrough import echoes, floods, transcript_seconds
from .processes import memory_mib, own, switches
from .report import Report, ratio
from .search import GB, PAGES, in_turn, logged, searches
from .tools import Pairtty
from .world import PAIRTTY, new_world

# Allowed for noise.
SLACK = 1.25

# What was measured, its unit, and whether it may grow with the job.
Figures = dict[tuple[str, str, bool], float]


def passing(scale: int) -> Figures:
    figures = {}
    for kind in KINDS:
        with flood_file(kind, FLOOD_BYTES * scale) as file:
            result = floods(file, ["wrap"], 3 if scale == 1 else 1)["wrap"]
            assert result.gaps == 0
            figures[f"`cat` of 100 MB of {kind}", "s", True] = statistics.median(result.seconds)
            if kind == "log lines":
                figures["their transcript alone", "s", True] = min(transcript_seconds(file, 2)[0])
                # Beside tmux's, since the machine drifts by more than the slack between the two sizes.
                _, times = echoes(file, 500)
                figures["an echo, while an agent greps them", "× tmux's", False] = ratio(times["wrap"], times["tmux"])
    return figures


def searching(scale: int) -> Figures:
    with logged() as session:
        session.flood(GB // FLOOD_BYTES * scale)
        grep = searches(session, 3)["a word"]["`grep`"]
        page = in_turn(PAGES, {"page": session.page})["page"]
        processes = own(session.world)
        time.sleep(12)
        before = switches(processes)
        time.sleep(3)
        return {
            ("`grep` through 1 GB", "ms", True): statistics.median(grep),
            ("a page from its middle", "ms", False): statistics.median(page),
            ("memory after it", "MiB", False): memory_mib(processes, "Pss"),
            ("idle wake-ups after it", "", False): switches(processes) - before,
        }


def running(scale: int) -> Figures:
    def run(job: Job) -> tuple[float, float]:
        tally = measure(job, {"pairtty": Pairtty})["pairtty"]
        assert tally.is_right()
        return statistics.median(tally.times_ms[-31:]), max(tally.sizes)

    last = str(200_000 * scale)
    seq_ms, seq_bytes = run(Job("seq", f"seq {last}", last, 0, 5))
    return {
        ("`run` of `seq 200000`", "ms", True): seq_ms,
        ("what that returns", "B", False): seq_bytes,
        ("`run` of `echo hi`, the last 31 of 31", "ms", False): run(Job("echo", "echo hi", "hi", 0, 31 * scale))[0],
    }


def starting(scale: int) -> Figures:
    with new_world() as world:
        for _ in range(10 * scale):
            spawn = [PAIRTTY, "spawn", "--max-spawned", "100", "cat"]
            subprocess.run(spawn, env=world.environment, check=True, capture_output=True)
        times = [start_ms(world, [PAIRTTY, "mcp"]) for _ in range(21)]
        return {("the server's start, with 10 sessions", "ms", False): statistics.median(times)}


def tenfold(report: Report) -> None:
    parts: list[Callable[[int], Figures]] = [passing, searching, running, starting]
    rows, grown = [], []
    for part in parts:
        usual, large = part(1), part(10)
        for key, first in usual.items():
            work, unit, grows = key
            cells = (
                f"{figure:,.{0 if figure >= 100 or not unit else 2}f} {unit}".strip() for figure in (first, large[key])
            )
            rows.append((work, *cells, f"{large[key] / first:.1f}" if first else "", "10" if grows else "1"))
            if large[key] > first * SLACK * (10 if grows else 1):
                grown.append(work)
    report.table("Ten times the size", ["work", "usual", "ten times", "ratio", "expected"], rows)
    report.bar(f"nothing grows faster than its job, within a quarter ({'; '.join(grown) or 'none does'})", not grown)
