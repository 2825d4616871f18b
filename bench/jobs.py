"""What the agent pays: calls, bytes and time for a command's output and exit code, tool by tool."""

import contextlib
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .report import Report
from .tools import TOOLS, Tool
from .world import World, new_world

SETTLE_S = 0.5

# Before each measurement, so that no tool pays for what the one before it left running.
PAUSE_S = 0.1


@dataclass(frozen=True)
class Job:
    name: str
    command: str
    # A line that the output must have, if any, and the exit code.
    line: str | None
    code: int
    rounds: int
    within: str | None = None


PROGRESS = r"for i in $(seq 2000); do printf '\r%d%%' $i; done; echo"
JOBS = [
    Job("`echo hi`", "echo hi", "hi", 0, 51),
    Job("`false`", "false", None, 1, 11),
    Job("silent for 3 s", "sleep 3; echo done", "done", 0, 1),
    Job("`seq 1 200000`", "seq 1 200000", "200000", 0, 3),
    Job("a progress bar", PROGRESS, "2000%", 0, 3),
    Job("in a nested shell", "echo in; false", "in", 1, 1, within="bash"),
]


@dataclass
class Tally:
    right: int = 0
    calls: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    times_ms: list[float] = field(default_factory=list)

    def measure(self, tool: Tool, job: Job) -> None:
        time.sleep(PAUSE_S)
        calls, size, start = tool.calls, tool.bytes, time.perf_counter()
        answer = tool.run(job.command)
        self.times_ms.append((time.perf_counter() - start) * 1000)
        self.calls.append(tool.calls - calls)
        self.sizes.append(tool.bytes - size)
        lines = [line.strip() for line in answer.output.splitlines()]
        self.right += answer.code == job.code and (job.line is None or job.line in lines)

    def is_right(self) -> bool:
        return self.right == len(self.calls)

    def cell(self) -> str:
        verdict = "" if self.is_right() else f"**wrong** ({len(self.calls) - self.right} of {len(self.calls)}), "
        calls, size = statistics.median_high(self.calls), statistics.median_high(self.sizes)
        return f"{verdict}{calls} ×, {size:,} B, {statistics.median(self.times_ms):,.1f} ms"


def measure(job: Job, starters: Mapping[str, Callable[[World], Tool]]) -> dict[str, Tally]:
    """Gives each tool a new bash, and takes the tools in turn."""
    tallies = {name: Tally() for name in starters}
    with contextlib.ExitStack() as stack:
        tools = {}
        for name, start in starters.items():
            world = stack.enter_context(new_world())
            for file in (".bashrc", ".bash_profile"):
                (world.home / file).write_text("PS1='me@box:~$ '\n")
            tools[name] = start(world)
        time.sleep(SETTLE_S)
        for tool in tools.values():
            tool.run("true")
            if job.within:
                tool.enter(job.within)
        time.sleep(SETTLE_S)
        for _ in range(job.rounds):
            for name, tool in tools.items():
                tallies[name].measure(tool, job)
    return tallies


def jobs(report: Report) -> None:
    results = [measure(job, TOOLS) for job in JOBS]
    rows = [(name, *(result[name].cell() for result in results)) for name in TOOLS]
    report.table("Calls, bytes returned and time", ["tool", *(job.name for job in JOBS)], rows)
    ours = [result["pairtty"] for result in results]
    echo, flood = ours[0], ours[3]
    fastest = min(statistics.median(tally.times_ms) for tally in results[0].values() if tally is not echo)
    share = statistics.median(echo.times_ms) / fastest
    report.bar("every job is right in one call", all(tally.is_right() and max(tally.calls) == 1 for tally in ours))
    report.bar(f"`echo hi` takes at most a third of the fastest peer's time ({share:.2f})", share <= 1 / 3)
    report.bar("it returns at most 20 bytes", max(echo.sizes) <= 20)
    report.bar("the flood returns under 8 KiB", max(flood.sizes) < 8192)
