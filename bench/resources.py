"""Memory under a flood, wake-ups while idle, and how soon processes leave."""

import time

from .client import Client
from .floods import FLOOD_BYTES
from .processes import field, hosts, memory_mib, own, switches
from .report import Report
from .search import GB, logged
from .tools import TOOLS
from .world import PAIRTTY, Terminal, new_world

IDLE_S = 5
EXITS = 5
KINDS = {"Pss": "shared pages once", "Rss": "in each process", "Anonymous": "private pages"}

# A thread that has searched leaves after 10 s.
SETTLE_S = 12

# The allocator's high-water mark depends on timing; a leak would be far larger over 900 MB.
NOISE_MIB = 1


def beside_peers(report: Report) -> None:
    """One tool at a time, so that none shares pages with another."""
    rows, together = [], {}
    for name, start in TOOLS.items():
        with new_world() as world:
            tool = start(world)
            time.sleep(0.5)
            for command in ("true", "seq 200000", "echo hi"):
                tool.run(command)
            time.sleep(SETTLE_S)
            processes = own(world)
            before = switches(processes)
            time.sleep(IDLE_S)
            wakes, sizes = switches(processes) - before, [memory_mib(processes, kind) for kind in KINDS]
            rows.append((name, *(f"{mib:.1f} MiB" for mib in sizes), str(wakes)))
            together[name] = sizes[0]
    report.table("Memory, and wake-ups", ["tool", *KINDS.values(), f"wake-ups in {IDLE_S} idle seconds"], rows)
    ours = together.pop("pairtty")
    report.share("memory", "the leanest peer's", ours / min(together.values()), 1)
    report.bar("nothing wakes while idle", rows[0][-1] == "0")


def under_a_flood(report: Report) -> None:
    sizes: dict[str, list[float]] = {}
    with logged() as session:
        for when, count in (("at the start", 0), ("after 100 MB", 1), ("after 1 GB", GB // FLOOD_BYTES - 1)):
            session.flood(count)
            session.client.call("read", session="s")
            session.grep("FINISHED", 0)
            peak = field(hosts(session.world)[0] / "status", "VmHWM") / 1024
            sizes[when] = [*(memory_mib(own(session.world), kind) for kind in KINDS), peak]
    rows = [(when, *(f"{mib:.1f} MiB" for mib in all_)) for when, all_ in sizes.items()]
    report.table("`wrap`, host and server together", ["when", *KINDS.values(), "the host's peak alone"], rows)
    _, first, last = sizes.values()
    report.bar("they take at most 16 MiB, with shared pages counted once", max(first[0], last[0]) <= 16)
    report.bar("and with those counted in each process", max(first[1], last[1]) <= 16)
    report.bar(f"they grow by less than {NOISE_MIB} MiB after the first flood", last[0] - first[0] < NOISE_MIB)
    report.bar("the host alone takes at most 10 MiB", last[-1] <= 10)


def memory(report: Report) -> None:
    beside_peers(report)
    under_a_flood(report)


def leaving(report: Report) -> None:
    server, session = [], []
    for _ in range(EXITS):
        with new_world() as world, Terminal(world, [PAIRTTY, "wrap", "-n", "s", "bash", "--norc"]) as terminal:
            terminal.read_until(b"bash-")
            client = Client(world, [PAIRTTY, "mcp"])
            client.begin("tools/call", {"name": "read", "arguments": {"session": "s", "wait_for": "never"}})
            client.request("ping", {})
            start = time.perf_counter()
            client.stdin.close()
            client.process.wait()
            server.append(time.perf_counter() - start)
            start = time.perf_counter()
            terminal.close()
            while world.processes() and time.perf_counter() - start < IDLE_S:
                time.sleep(0.001)
            session.append(time.perf_counter() - start)
    rows = [("the server's stdin, during a wait", server), ("the terminal, with bash in `wrap`", session)]
    head = ["what closes", f"longest of {EXITS} times until its processes are gone"]
    report.table("Leaving", head, [(what, f"{max(times):.2f} s") for what, times in rows])
    report.bar("each is gone within a second", max(server + session) < 1)
