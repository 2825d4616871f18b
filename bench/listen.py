"""What a call costs over HTTP, beside stdio."""

import http.client
import json
import subprocess
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from .client import Client
from .report import Report, spread
from .world import PAIRTTY, PATIENCE_S, Terminal, new_world

CALLS = 201
RUN = {"session": "s", "command": "echo hi"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


def times_ms(terminal: Terminal, run: Callable[[], str]) -> list[float]:
    """Each call's time, but for the first."""
    times = []
    for _ in range(CALLS + 1):
        start = time.perf_counter()
        result = run()
        times.append((time.perf_counter() - start) * 1000)
        assert "[exit 0" in result, result
        terminal.settle(0.01)
    return times[1:]


def listen(report: Report) -> None:
    with new_world() as world, Terminal(world, [PAIRTTY, "wrap", "-n", "s", "bash"]) as terminal:
        terminal.read_until(b"$ ")
        words = [PAIRTTY, "mcp", "--listen", "127.0.0.1:0"]
        server = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=world.environment)
        world.children.append(server)
        assert server.stdout
        port = urlsplit(server.stdout.readline().decode()).port
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
        token = (world.home / f".pairtty/token/tcp-{port}").read_text().strip()
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": "run",
        }
        params = {"name": "run", "arguments": RUN, "_meta": META}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()

        def over_http() -> str:
            connection.request("POST", "/mcp", body, headers)
            return connection.getresponse().read().decode()

        client = Client(world, [PAIRTTY, "mcp"])
        ways = {"stdio": lambda: client.call("run", **RUN), "HTTP on loopback": over_http}
        rows = [(way, spread(times_ms(terminal, run), "ms")) for way, run in ways.items()]
    report.table("A `run` of `echo hi`", ["over", "time"], rows)
