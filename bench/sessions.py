"""Many idle sessions: their memory, the time to list them, and the time to start one."""

import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable

from .client import Client
from .processes import field, hosts
from .report import Report
from .world import COLS, PAIRTTY, ROWS, World, new_world

COUNTS = (1, 50, 500)
LISTINGS = 21
STARTS = 31
PAUSE_S = 0.1
PROMPT = "ready>"

# Allowed for noise, in "no faster than their number".
SLACK = 1.2


def timed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def server(world: World) -> Client:
    (world.home / ".bash_profile").write_text(f"PS1='{PROMPT} '\n")
    # With the usual limit, a long list comes in pages.
    return Client(world, [PAIRTTY, "mcp", "--max-spawned", str(max(COUNTS)), "--read-max", "1M"])


def spawn(client: Client) -> None:
    assert "[matched" in client.call("spawn", wait_for=PROMPT)


def idle(report: Report) -> None:
    largest, total, listing = {}, {}, {}
    with new_world() as world:
        client, started = server(world), 0
        for count in COUNTS:
            for _ in range(count - started):
                spawn(client)
            started = count
            time.sleep(1)
            listing[count] = statistics.median(timed_ms(lambda: client.call("list_sessions")) for _ in range(LISTINGS))
            assert len(json.loads(client.call("list_sessions"))["sessions"]) == count
            largest[count] = max(field(host / "status", "VmRSS") for host in hosts(world)) / 1024
            total[count] = sum(field(host / "smaps_rollup", "Pss") for host in hosts(world)) / 1024
        size = len(
            json.dumps(client.request("tools/list", {})["tools"], separators=(",", ":"), ensure_ascii=False).encode()
        )
    rows = [(str(n), f"{largest[n]:.1f} MiB", f"{total[n]:.1f} MiB", f"{listing[n]:.1f} ms") for n in COUNTS]
    report.table("Idle sessions", ["sessions", "the largest host", "all hosts together", "`list_sessions`"], rows)
    report.bar("an idle host takes at most 6 MiB", max(largest.values()) <= 6)
    for what, figures in (("memory", total), ("the time to list", listing)):
        each = [figures[count] / count for count in COUNTS]
        in_step = all(later <= SLACK * earlier for earlier, later in itertools.pairwise(each))
        report.bar(f"{what} grows no faster than their number", in_step)
    report.bar(f"the tools' listing is under 10 KiB ({size:,} bytes)", size < 10 << 10)


def starting(report: Report) -> None:
    with new_world() as world:
        client = server(world)

        def tmux(*words: str) -> str:
            command = ["tmux", "-S", str(world.home / "tmux"), "-f", "/dev/null", *words]
            return subprocess.run(command, env=world.environment, capture_output=True, text=True, check=True).stdout

        def new_session() -> None:
            pane = tmux("new-session", "-d", "-x", str(COLS), "-y", str(ROWS), "-P", "-F", "#{pane_id}").strip()
            while PROMPT not in tmux("capture-pane", "-p", "-t", pane):
                pass

        ways: dict[str, Callable[[], None]] = {"`spawn`": lambda: spawn(client), "`tmux new-session -d`": new_session}
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(STARTS + 1):
            for name, start in ways.items():
                time.sleep(PAUSE_S)
                times[name].append(timed_ms(start))
    # The first round starts tmux's server.
    median = {name: statistics.median(runs[1:]) for name, runs in times.items()}
    rows = [
        (name, f"{median[name]:.1f} ms", f"{min(runs[1:]):.1f} to {max(runs[1:]):.1f} ms")
        for name, runs in times.items()
    ]
    report.table("To a login bash's first prompt", ["by", "median", "range"], rows)
    ours, theirs = median.values()
    report.bar("`spawn` is no slower than tmux", ours <= theirs)
