"""How soon the person's message reaches an agent that waits for it, and whether waiting costs anything."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import IO

from .client import Client
from .processes import switches
from .report import Report, spread
from .world import PAIRTTY, Terminal, new_world

MESSAGES = 101
BAR_MS = 10
IDLE_S = 10


def delay_ms(terminal: Terminal, text: str, lines: IO[bytes]) -> float:
    """From the Enter that sends `text` until a line has it."""
    terminal.press(b"\x1dm" + text.encode())
    terminal.read_until(text.encode() + b"|")
    terminal.settle(0.05)
    start = time.perf_counter()
    terminal.press(b"\r")
    line = lines.readline()
    elapsed = time.perf_counter() - start
    assert text in json.dumps(json.loads(line)), line
    return elapsed * 1000


def talk(report: Report) -> None:
    with new_world() as world, Terminal(world, [PAIRTTY, "wrap", "-n", "s", "bash"]) as terminal:
        terminal.read_until(b"$ ")
        terminal.press(b"seq 100\r")
        client, to_talk = Client(world, [PAIRTTY, "mcp"]), []
        for number in range(MESSAGES):
            client.begin("tools/call", {"name": "talk", "arguments": {"session": "s", "wait": True}})
            to_talk.append(delay_ms(terminal, f"for talk {number}", client.stdout))
        # A listener also gets the messages of the second in which it starts.
        terminal.settle(1)
        events = subprocess.Popen([PAIRTTY, "events"], stdout=subprocess.PIPE, env=world.environment)
        world.children.append(events)
        assert events.stdout
        to_events = [delay_ms(terminal, f"for events {number}", events.stdout) for number in range(MESSAGES)]
        terminal.settle(1)
        listener = [Path(f"/proc/{events.pid}")]
        before = switches(listener)
        time.sleep(IDLE_S)
        wakes = switches(listener) - before
    rows = [
        ("a `talk` that waits", spread(to_talk, "ms")),
        ("`pairtty events`", spread(to_events, "ms")),
    ]
    report.table("From the person's Enter to the agent", ["to", "time"], rows)
    report.bar(f"a message reaches a waiting agent within {BAR_MS} ms", statistics.median(to_talk) <= BAR_MS)
    report.bar(f"an idle `pairtty events` never wakes ({wakes} times in {IDLE_S} s)", wakes == 0)
