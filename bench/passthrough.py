"""What the person feels: a flood's time and a key's echo, through each thing that can sit in between."""

import contextlib
import random
import shlex
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .report import Report
from .world import PAIRTTY, Terminal, World, new_world

FLOOD_BYTES = 100_000_000
FLOODS = 7
KEYS = 2000

# Each runs a shell line. `script` and `wrap` write their logs, as they do by default.
THROUGH: dict[str, Callable[[World, str], list[str]]] = {
    "a bare pty": lambda _, line: ["sh", "-c", line],
    "script": lambda _, line: ["script", "-q", "-c", line, "typescript"],
    "tmux": lambda world, line: ["tmux", "-S", f"{world.home}/tmux", "-f", "/dev/null", "new-session", line],
    "wrap": lambda _, line: [PAIRTTY, "wrap", "--quiet", "sh", "-c", line],
}


@contextlib.contextmanager
def log_lines() -> Iterator[Path]:
    """A file of FLOOD_BYTES of made-up log lines, the same each time."""
    rng = random.Random(7770)
    words = ["GET", "POST", "/api/orders", "status=200", "cache", "miss", "user", "retry", "upstream", "closed"]
    block = "".join(
        f"2026-01-01T00:{line // 60 % 60:02}:{line % 60:02}Z INFO [{rng.randrange(1 << 32):08x}] "
        f"{' '.join(rng.choices(words, k=rng.randint(3, 9)))}\n"
        for line in range(10_000)
    ).encode()
    with tempfile.NamedTemporaryFile(prefix="pairtty-bench-") as file:
        file.write((block * (FLOOD_BYTES // len(block) + 1))[: FLOOD_BYTES - 1] + b"\n")
        file.flush()
        yield Path(file.name)


def flood_on_enter(file: Path) -> str:
    """A shell line that prints READY, and then, at each Enter, `file` and FINISHED with a count."""
    return f"echo READY; n=0; while read go; do cat {shlex.quote(str(file))}; echo FINISHED$((n+=1)); done"


def cat(report: Report) -> None:
    times: dict[str, list[float]] = {name: [] for name in THROUGH}
    shown: dict[str, int] = {}
    gaps = 0
    with log_lines() as file:
        for _ in range(FLOODS):
            for name, command in THROUGH.items():
                with new_world() as world:
                    with Terminal(world, command(world, flood_on_enter(file))) as terminal:
                        terminal.read_until(b"READY")
                        terminal.settle(0.1)
                        start = time.perf_counter()
                        terminal.press(b"\r")
                        shown[name] = terminal.read_until(b"FINISHED1")
                        times[name].append(time.perf_counter() - start)
                    gaps += sum(log.read_bytes().count(b"[pairtty:") for log in world.home.glob(".pairtty/log/*.log"))
    median = {name: statistics.median(runs) for name, runs in times.items()}
    rows = [
        (
            name,
            f"{median[name]:.2f} s",
            f"{min(runs):.2f} to {max(runs):.2f} s",
            f"{median[name] / median['a bare pty']:.2f}",
            f"{shown[name] / 1e6:.1f} MB",
        )
        for name, runs in times.items()
    ]
    report.table("`cat` of 100 MB", ["through", "median", "range", "× a bare pty", "reached the terminal"], rows)
    report.bar("`wrap` is no slower than tmux", median["wrap"] <= median["tmux"])
    report.bar(f"its logs have no gap ({gaps} found)", gaps == 0)


def echo(report: Report) -> None:
    times: dict[str, list[float]] = {name: [] for name in THROUGH}
    with contextlib.ExitStack() as stack:
        terminals = {}
        for name, command in THROUGH.items():
            world = stack.enter_context(new_world())
            terminals[name] = stack.enter_context(Terminal(world, command(world, "stty raw -echo; echo READY; cat")))
            terminals[name].read_until(b"READY")
            terminals[name].settle(0.2)
        for _ in range(KEYS):
            for name, terminal in terminals.items():
                start = time.perf_counter()
                terminal.press(b"~")
                terminal.read_until(b"~")
                times[name].append((time.perf_counter() - start) * 1000)
                terminal.settle(0.002)
    median = {name: statistics.median(runs) for name, runs in times.items()}
    rows = [
        (name, f"{median[name]:.3f} ms", f"{statistics.quantiles(runs, n=100)[98]:.3f} ms")
        for name, runs in times.items()
    ]
    report.table("One key's echo", ["through", "median", "99th percentile"], rows)
    report.bar("`wrap` is within 0.1 ms of tmux", median["wrap"] <= median["tmux"] + 0.1)
