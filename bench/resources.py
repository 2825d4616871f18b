"""Memory under a flood, wake-ups while idle, and how soon processes leave."""

import time
from pathlib import Path

from .client import Client
from .passthrough import THROUGH, flood_on_enter, log_lines
from .report import Report
from .world import PAIRTTY, Terminal, World, new_world

FLOODS = 5
IDLE_S = 5
EXITS = 5

# The allocator's high-water mark depends on timing; a leak would be far larger over 400 MB.
NOISE_MIB = 1


def field(status: Path, name: str) -> int:
    return next(int(line.split()[1]) for line in status.read_text().splitlines() if line.startswith(f"{name}:"))


def own_processes(world: World) -> dict[str, Path]:
    """The tool's own processes in /proc, without the shell that it runs."""
    found = {}
    for folder in (Path(f"/proc/{pid}") for pid in world.processes()):
        program = (folder / "exe").readlink().name
        if program == "pairtty":
            found["wrap's host" if b"__host" in (folder / "cmdline").read_bytes() else "wrap"] = folder
        elif program in ("tmux", "script"):
            found[(folder / "comm").read_text().strip().replace(":", "'s")] = folder
    return dict(sorted(found.items()))


def hosts(world: World) -> list[Path]:
    folders = (Path(f"/proc/{pid}") for pid in world.processes())
    return [folder for folder in folders if b"__host" in (folder / "cmdline").read_bytes()]


def switches(process: Path) -> int:
    kinds = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
    return sum(field(status, kind) for status in process.glob("task/*/status") for kind in kinds)


def memory(report: Report) -> None:
    peaks: dict[str, list[float]] = {}
    wakes: dict[str, int] = {}
    with log_lines() as file:
        for name in ("script", "tmux", "wrap"):
            with new_world() as world, Terminal(world, THROUGH[name](world, flood_on_enter(file))) as terminal:
                terminal.read_until(b"READY")
                processes = own_processes(world)
                for count in range(FLOODS + 1):
                    if count > 0:
                        terminal.press(b"\r")
                        terminal.read_until(b"FINISHED%d" % count)
                    terminal.settle(1)
                    for part, folder in processes.items():
                        peaks.setdefault(part, []).append(field(folder / "status", "VmHWM") / 1024)
                before = {part: switches(folder) for part, folder in processes.items()}
                time.sleep(IDLE_S)
                wakes |= {part: switches(folder) - before[part] for part, folder in processes.items()}
    rows = [(part, *(f"{mib[at]:.1f} MiB" for at in (0, 1, -1)), str(wakes[part])) for part, mib in peaks.items()]
    head = ["process", "at the start", "after 100 MB", f"after {FLOODS}00 MB", f"wake-ups in {IDLE_S} idle seconds"]
    report.table("Peak resident memory, and wake-ups", head, rows)
    host = peaks["wrap's host"]
    report.bar("the host takes at most 10 MiB", host[-1] <= 10)
    report.bar(f"it grows by less than {NOISE_MIB} MiB after the first flood", host[-1] - host[1] < NOISE_MIB)
    report.bar("neither it nor `wrap` wakes while idle", wakes["wrap"] + wakes["wrap's host"] == 0)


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
