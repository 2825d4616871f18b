"""What /proc says of a tool's processes."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from .world import World

# What a tool runs, and what stands in for the person's terminal.
NOT_THE_TOOL = {"bash", "dash", "sh", "cat"}


def field(status: Path, name: str) -> int:
    return next(int(line.split()[1]) for line in status.read_text().splitlines() if line.startswith(f"{name}:"))


def own(world: World) -> list[Path]:
    found = []
    for folder in (Path(f"/proc/{pid}") for pid in world.processes()):
        with contextlib.suppress(OSError):
            if (folder / "exe").readlink().name not in NOT_THE_TOOL:
                found.append(folder)
    return found


def hosts(world: World) -> list[Path]:
    return [folder for folder in own(world) if b"__host" in (folder / "cmdline").read_bytes()]


def cpu_s(processes: Iterable[Path]) -> float:
    """User and system time, of all threads."""
    stats = ((folder / "stat").read_text().rpartition(")")[2].split() for folder in processes)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def switches(processes: Iterable[Path]) -> int:
    kinds = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
    return sum(field(status, kind) for folder in processes for status in folder.glob("task/*/status") for kind in kinds)


def memory_mib(processes: Iterable[Path], name: str) -> float:
    """The sum of a line of smaps_rollup: Rss, Pss or Anonymous."""
    return sum(field(folder / "smaps_rollup", name) for folder in processes) / 1024
