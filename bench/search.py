"""Searching and paging a large log."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .client import Client
from .floods import FLOOD_BYTES, flood, flood_file, flood_on_enter
from .passthrough import THROUGH
from .report import Report, ratio, spread
from .world import PAIRTTY, Terminal, World, gaps, new_world

GB = 1_000_000_000
SEARCHES = 7
PAGES = 101
PAGE_LINES = 200

# Each finds the same few lines: the one that ends each flood.
SEARCHED = {
    "a word": ("FINISHED", 0),
    "a word, with context": ("FINISHED", 2),
    "a pattern": (r"(?i)error|timed out|finished\d", 0),
}


@dataclass
class Logged:
    """A session that can be flooded, with an agent."""

    world: World
    terminal: Terminal
    client: Client
    lines_each: int
    floods: int = 0

    def flood(self, count: int) -> None:
        for _ in range(count):
            self.floods += 1
            flood(self.terminal, self.floods)
        self.terminal.settle(1)
        assert gaps(self.world) == 0

    def log(self) -> Path:
        return next(self.world.home.glob(".pairtty/log/*.log"))

    def grep(self, pattern: str, context: int) -> None:
        found = self.client.call("read", session="s", grep=pattern, context=context)
        assert found.count(": FINISHED") == self.floods, found

    def ripgrep(self, pattern: str, context: int) -> None:
        found = subprocess.check_output(["rg", "--no-config", "-n", f"-C{context}", pattern, self.log()])
        assert found.count(b":FINISHED") == self.floods, found

    def page(self, round_: int) -> None:
        """Each round's is another, so that the place between two entries of the index varies."""
        first = self.floods * self.lines_each // 2 + round_ * 37
        page = self.client.call("read", session="s", from_line=first, to_line=first + PAGE_LINES - 1)
        assert page.count("\n") == PAGE_LINES, page


@contextlib.contextmanager
def logged(size_each: int = FLOOD_BYTES) -> Iterator[Logged]:
    with flood_file(size=size_each) as file, new_world() as world:
        words = THROUGH["wrap"](world, flood_on_enter(file))
        with Terminal(world, words) as terminal:
            terminal.read_until(b"READY")
            yield Logged(world, terminal, Client(world, [PAIRTTY, "mcp"]), file.read_bytes().count(b"\n"))


def in_turn(rounds: int, works: Mapping[str, Callable[[int], object]]) -> dict[str, list[float]]:
    """Milliseconds for each work, which is given the round's number."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for round_ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            work(round_)
            times[name].append((time.perf_counter() - start) * 1000)
    return times


def searches(session: Logged, rounds: int = SEARCHES) -> dict[str, dict[str, list[float]]]:
    def search(how: Callable[[str, int], None], what: tuple[str, int], _: int) -> None:
        how(*what)

    ways = {"`grep`": session.grep, "ripgrep": session.ripgrep}
    return {
        name: in_turn(rounds, {way: partial(search, how, what) for way, how in ways.items()})
        for name, what in SEARCHED.items()
    }


def search(report: Report) -> None:
    with logged() as large, logged(GB // 1000) as small:
        large.flood(GB // FLOOD_BYTES)
        small.flood(1)
        results = searches(large)
        pages = in_turn(PAGES, {"1 GB": large.page, "1 MB": small.page})
    rows = [(name, *(spread(times, "ms", 0) for times in both.values())) for name, both in results.items()]
    report.table("Searching a log of 1 GB", ["for", "`grep`", "ripgrep"], rows)
    for name, both in results.items():
        report.share(f"a search for {name}", "ripgrep's", ratio(*both.values()), 2)
    rows = [(size, spread(times, "ms")) for size, times in pages.items()]
    report.table(f"{PAGE_LINES} lines from a log's middle", ["the log has", "time"], rows)
    report.share("a page of 1 GB", "one of 1 MB", ratio(*pages.values()), 1)
