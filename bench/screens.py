"""Full-screen programs: what a move in htop costs the agent, and what styles and a picture do."""

import base64
import statistics
import time

from .client import Client
from .report import Report, spread
from .world import PAIRTTY, new_world

MOVES = 41
MOVE_BYTES = 400

# An agent thinks between two keys, and htop redraws meanwhile.
THINK_S = 0.7

# So that htop's list fills the window on any machine.
HTOP = "for i in $(seq 60); do sleep 600 & done; htop"


def screens(report: Report) -> None:
    with new_world() as world:
        client = Client(world, [PAIRTTY, "mcp"])
        client.call("spawn", name="s", command=HTOP, wait_for="F10")
        whole, styled = (len(client.call("screen", session="s", style=style).encode()) for style in (False, True))
        moves = []
        for _ in range(MOVES):
            time.sleep(THINK_S)
            moved = client.call("send_key", session="s", key="down", idle_ms=100)
            assert "highlighted row" in moved, moved
            moves.append(len(moved.encode()))
        result = client.request("tools/call", {"name": "screen", "arguments": {"session": "s", "image": True}})
        size = len(base64.b64decode(result["content"][1]["data"]))
        client.call("close", session="s")
    over = sum(move >= MOVE_BYTES for move in moves)
    rows = [
        ("`screen`", f"{whole:,} B"),
        ("`screen` with `style`", f"{styled:,} B"),
        ("`screen` with `image`", f"a PNG of {size:,} B"),
        ("`send_key` `down`, with a wait", spread(moves, "B", 0)),
        (f"moves of {MOVE_BYTES} B or more", f"{over} of {MOVES}; the largest move has {max(moves):,} B"),
    ]
    report.table("htop at 120 by 40", ["call", "result"], rows)
    report.bar(f"the median move costs under {MOVE_BYTES} bytes", statistics.median(moves) < MOVE_BYTES)
