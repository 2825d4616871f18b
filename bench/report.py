"""Prints results, and remembers whether each bar was met."""

import os
import platform
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


def spread(values: Sequence[float], unit: str, digits: int = 2) -> str:
    """The median, with the range of a few values, or the quartiles of many."""
    low, _, high = statistics.quantiles(values) if len(values) > 20 else (min(values), 0, max(values))
    return f"{statistics.median(values):,.{digits}f} {unit} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return statistics.median(ours) / statistics.median(theirs)


@dataclass(frozen=True)
class Share:
    """pairtty's cost for some work, as a share of a peer's, and the most that it may be."""

    work: str
    peer: str
    value: float
    bar: float


class Report:
    def __init__(self) -> None:
        self.missed = False
        self.shares: list[Share] = []
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
        print(f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {platform.release().partition('-')[0]}")

    def table(self, title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        print(f"\n## {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
        for row in rows:
            print(f"| {' | '.join(row)} |")
        print(flush=True)

    def bar(self, claim: str, met: bool) -> None:
        self.missed |= not met
        print(f"- {'Met' if met else 'MISSED'}: {claim}.", flush=True)

    def share(self, work: str, peer: str, value: float, bar: float) -> None:
        """A bar that is a ratio, and goes into the chart."""
        self.shares.append(Share(work, peer, value, bar))
        self.bar(f"{work} is at most {bar:.2f} × {peer} ({value:.2f})", value <= bar)
