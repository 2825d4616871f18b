"""What the person feels: a flood's time and a key's echo, through each thing that can sit in between."""

import contextlib
import multiprocessing
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

from .client import Client
from .floods import KINDS, flood, flood_file, flood_on_enter
from .processes import cpu_s, own
from .report import Report, ratio, spread
from .world import PAIRTTY, ROOT, Terminal, World, gaps, new_world

FLOODS = 7
OTHER_FLOODS = 3
KEYS = 1000

# Each runs a shell line. `script` and `wrap` write their logs, as they do by default.
THROUGH: dict[str, Callable[[World, str], list[str]]] = {
    "a bare pty": lambda _, line: ["sh", "-c", line],
    "script": lambda _, line: ["script", "-q", "-c", line, "typescript"],
    "tmux": lambda world, line: ["tmux", "-S", f"{world.home}/tmux", "-f", "/dev/null", "new-session", line],
    "wrap": lambda _, line: [PAIRTTY, "wrap", "--quiet", "-n", "s", "--log-max", "20G", "sh", "-c", line],
}


@dataclass
class Floods:
    seconds: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    gaps: int = 0


def floods(file: Path, names: Sequence[str], rounds: int) -> dict[str, Floods]:
    results = {name: Floods() for name in names}
    for _ in range(rounds):
        for name, result in results.items():
            with new_world() as world:
                with Terminal(world, THROUGH[name](world, flood_on_enter(file))) as terminal:
                    terminal.read_until(b"READY")
                    terminal.settle(0.1)
                    result.seconds.append(flood(terminal))
                    terminal.settle(0.1)
                    result.cpu.append(cpu_s(own(world)))
                result.gaps += gaps(world)
    return results


def cat(report: Report) -> None:
    results = {}
    for kind in KINDS:
        with flood_file(kind) as file:
            results[kind] = floods(file, list(THROUGH), FLOODS if kind == "log lines" else OTHER_FLOODS)
    rows = [(kind, *(spread(one.seconds, "s") for one in all_.values())) for kind, all_ in results.items()]
    report.table("`cat` of 100 MB", ["output", *THROUGH], rows)
    tools = list(THROUGH)[1:]
    rows = [(kind, *(spread(all_[name].cpu, "s") for name in tools)) for kind, all_ in results.items()]
    report.table("Its CPU time", ["output", *tools], rows)
    for kind, all_ in results.items():
        bar = 1.1 if kind == "log lines" else 1.5
        report.share(f"time for {kind}", "`script`'s", ratio(all_["wrap"].seconds, all_["script"].seconds), bar)
    for kind, all_ in results.items():
        report.share(f"CPU for {kind}", "tmux's", ratio(all_["wrap"].cpu, all_["tmux"].cpu), 1)
    found = sum(all_["wrap"].gaps for all_ in results.values())
    report.bar(f"the logs have no gap ({found} found)", found == 0)


def transcript_seconds(file: Path, rounds: int) -> tuple[list[float], list[float]]:
    """Ours, and alacritty_terminal's."""
    words = [str(ROOT / "target/release/examples/transcript"), str(file), str(rounds)]
    seconds = [float(word) for word in subprocess.check_output(words).split()]
    return seconds[::2], seconds[1::2]


def transcript(report: Report) -> None:
    results = {}
    for kind in KINDS:
        with flood_file(kind) as file:
            results[kind] = transcript_seconds(file, FLOODS if kind == "log lines" else OTHER_FLOODS)
    rows = [
        (kind, spread(ours, "s"), spread(theirs, "s"), f"{ratio(theirs, ours):.1f}")
        for kind, (ours, theirs) in results.items()
    ]
    report.table("The transcript alone", ["100 MB of", "with masking", "alacritty_terminal", "times as fast"], rows)
    report.share("the transcript's time", "alacritty_terminal's", ratio(*results["log lines"]), 1 / 5)


def search_for_ever(world: World, rounds: "Synchronized[int]") -> None:
    client = Client(world, [PAIRTTY, "mcp"])
    while True:
        assert "0 matches" in client.call("read", session="s", grep="ERROR|timed out")
        client.call("read", session="s", from_line=500_000)
        client.call("read", session="s")
        rounds.value += 1


@contextlib.contextmanager
def searching(world: World) -> Iterator[None]:
    """An agent that never pauses. It has a process of its own, so that it doesn't hold up the one that measures."""
    context = multiprocessing.get_context("fork")
    rounds = context.Value("i", 0)
    agent = context.Process(target=search_for_ever, args=(world, rounds))
    agent.start()
    try:
        yield
        assert agent.is_alive() and rounds.value > 0, "the agent did no work"
    finally:
        agent.kill()
        agent.join()


def echoes(file: Path, keys: int) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    """Milliseconds by tool: at rest, and while an agent searches `wrap`'s log, which holds `file`."""
    with contextlib.ExitStack() as stack:
        worlds, terminals = {}, {}
        for name, command in THROUGH.items():
            worlds[name] = stack.enter_context(new_world())
            line = f"cat {file if name == 'wrap' else '/dev/null'}; stty raw -echo; echo READY; cat"
            terminals[name] = stack.enter_context(Terminal(worlds[name], command(worlds[name], line)))
            terminals[name].read_until(b"READY")
            terminals[name].settle(0.5)

        def press_all() -> dict[str, list[float]]:
            times: dict[str, list[float]] = {name: [] for name in terminals}
            for _ in range(keys):
                for name, terminal in terminals.items():
                    start = time.perf_counter()
                    terminal.press(b"~")
                    terminal.read_until(b"~")
                    times[name].append((time.perf_counter() - start) * 1000)
                    terminal.settle(0.002)
            return times

        at_rest = press_all()
        with searching(worlds["wrap"]):
            return at_rest, press_all()


def echo(report: Report) -> None:
    with flood_file() as file:
        results = dict(zip(("at rest", "while an agent greps"), echoes(file, KEYS), strict=True))

    def cells(times: list[float]) -> tuple[str, str]:
        return spread(times, "ms", 3), f"{statistics.quantiles(times, n=100)[98]:.2f} ms"

    rows = [(name, *(cell for times in results.values() for cell in cells(times[name]))) for name in THROUGH]
    report.table("One key's echo", ["through", *(head for when in results for head in (when, "99th percentile"))], rows)
    for when, times in results.items():
        bar = 1 + 0.05 / statistics.median(times["tmux"])
        report.share(f"an echo {when}", "tmux's", ratio(times["wrap"], times["tmux"]), bar)
