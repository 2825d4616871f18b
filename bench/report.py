"""Prints results, and remembers whether each bar was met."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path


class Report:
    def __init__(self) -> None:
        self.missed = False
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
