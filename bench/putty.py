"""A command in real PuTTY under Wine, beside putty-mcp's way. `scripts/windows run` sets up what this needs."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from .client import Client
from .report import Report
from .sessions import timed_ms
from .world import ROOT, World, new_world

PROGRAM = str(ROOT / "target/x86_64-pc-windows-gnu/release/pairtty.exe")
ROUNDS = 15
PAUSE_S = 0.5

# Its manual says to wait a second before reading, and its own read waits for the clipboard.
BEFORE_COPY_S, AFTER_COPY_S = 1.0, 0.3


def relay(source: socket.socket, sink: socket.socket) -> None:
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with contextlib.suppress(OSError):
        shutil.copyfileobj(source.makefile("rb", buffering=0), sink.makefile("wb", buffering=0))


@contextlib.contextmanager
def putty_with_bash(world: World) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        key = r"HKCU\Software\SimonTatham\PuTTY\Sessions\pairtty-bench"
        # 1 is off.
        for name in ("LocalEcho", "LocalEdit"):
            add = ["wine", "reg", "add", key, "/f", "/v", name, "/t", "REG_DWORD", "/d", "1"]
            subprocess.run(add, check=True, stdout=subprocess.DEVNULL)
        putty = ["wine", os.environ["PUTTY_FOLDER"] + r"\putty.exe", "-load", "pairtty-bench", "-raw", "-P", port]
        subprocess.Popen([*putty, "127.0.0.1"], env=world.environment)
        near = server.accept()[0]
        subprocess.Popen([sys.executable, ROOT / "tests/windows/far.py", port, "bash", "--norc"], cwd=world.home)
        with near, server.accept()[0] as far:
            for ends in ((near, far), (far, near)):
                threading.Thread(target=relay, args=ends, daemon=True).start()
            yield
            far.shutdown(socket.SHUT_RDWR)


def putty(report: Report) -> None:
    with new_world() as world:
        world.environment = os.environ | {"HOME": str(world.home), "PAIRTTY_HOME": f"Z:{world.home}/home"}
        with putty_with_bash(world):
            ours = Client(world, ["wine", PROGRAM, "mcp", "--putty"])
            theirs = Client(world, ["wine", PROGRAM, "mcp", "--dialect", "putty"])
            while not (sessions := json.loads(ours.call("list_sessions"))["sessions"]):
                time.sleep(PAUSE_S)
            session = {"session": sessions[0]["name"]}
            ours.call("read", **session, wait_for=r"\$ $")

            def run() -> None:
                assert ours.call("run", **session, command="echo hi").startswith("hi\n[exit 0")

            def send() -> None:
                assert "\nhi\n" in "\n" + ours.call("send", **session, text="echo hi", wait_for="^hi$")

            def baseline() -> None:
                theirs.call("putty_send_command", command="echo hi")
                time.sleep(BEFORE_COPY_S)
                assert json.loads(theirs.call("putty_read_window"))["content"].endswith("\nhi\n$ ")
                time.sleep(AFTER_COPY_S)

            ways = {
                "`run`, after other input": run,
                "`run`, after a run": run,
                "`send` with `wait_for`": send,
                "type, sleep 1 s, copy, sleep 0.3 s": baseline,
            }
            times: dict[str, list[float]] = {name: [] for name in ways}
            for _ in range(ROUNDS):
                for name, way in ways.items():
                    time.sleep(PAUSE_S)
                    times[name].append(timed_ms(way))
    median = {name: statistics.median(runs) for name, runs in times.items()}
    rows = [
        (name, f"{median[name]:,.0f} ms", f"{min(runs):,.0f} to {max(runs):,.0f} ms") for name, runs in times.items()
    ]
    report.table("`echo hi` in PuTTY, under Wine", ["by", "median", "range"], rows)
    base = median.popitem()[1]
    for name, time_ms in median.items():
        report.bar(f"{name} takes at most a tenth of the baseline's time ({time_ms / base:.2f})", time_ms <= base / 10)
