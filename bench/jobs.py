"""What the agent pays: calls, bytes and time for a command's output and exit code, tool by tool."""

import contextlib
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .client import Client
from .report import Report, ratio, spread
from .tools import TOOLS, Floor, Tool
from .world import World, new_world

SETTLE_S = 0.5
STARTS = 11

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
            tools[name] = start(stack.enter_context(new_world()))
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
    echoes = measure(JOBS[0], TOOLS | {"the floor": Floor})
    rows = [(name, spread(tally.times_ms, "ms")) for name, tally in echoes.items()]
    report.table("`echo hi`", ["tool", "time"], rows)
    floor, results = echoes.pop("the floor"), [echoes, *(measure(job, TOOLS) for job in JOBS[1:])]
    ours = echoes["pairtty"].times_ms
    fastest = min((tally.times_ms for name, tally in echoes.items() if name != "pairtty"), key=statistics.median)
    report.share("`run` of `echo hi`", "the fastest peer's", ratio(ours, fastest), 1 / 5)
    report.bar(f"it is at most 3 × the floor ({ratio(ours, floor.times_ms):.2f})", ratio(ours, floor.times_ms) <= 3)

    cells = [[name, *(result[name].cell() for result in results)] for name in TOOLS]
    report.table("Calls, bytes returned and time", ["tool", *(job.name for job in JOBS)], cells)
    own = [result.pop("pairtty") for result in results]
    report.bar("every job is right in one call", all(tally.is_right() and max(tally.calls) == 1 for tally in own))
    shares = [
        max(tally.sizes) / min(min(peer.sizes) for peer in peers.values() if peer.is_right())
        for tally, peers in zip(own, results, strict=True)
    ]
    report.share("bytes, in the closest job", "the fewest of a peer", max(shares), 0.99)


def start_ms(world: World, words: Sequence[str]) -> float:
    """From starting a server to its answer to `initialize`."""
    time.sleep(PAUSE_S)
    start = time.perf_counter()
    client = Client(world, words)
    taken = (time.perf_counter() - start) * 1000
    client.process.kill()
    client.process.wait()
    return taken


def start(report: Report) -> None:
    times: dict[str, list[float]] = {name: [] for name in TOOLS}
    with contextlib.ExitStack() as stack:
        # Each has run once, so that its files are in the cache.
        worlds = {name: stack.enter_context(new_world()) for name in TOOLS}
        words = {name: TOOLS[name](world).client.words for name, world in worlds.items()}
        for _ in range(STARTS):
            for name, world in worlds.items():
                times[name].append(start_ms(world, words[name]))
    rows = [(name, spread(all_, "ms", 1)) for name, all_ in times.items()]
    report.table("From the server's start to its first answer", ["tool", "time"], rows)
    ours = times.pop("pairtty")
    report.share("the server's start", "the fastest peer's", ratio(ours, min(times.values(), key=statistics.median)), 1)
