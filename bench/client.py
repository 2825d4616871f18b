"""An MCP client that adds as little time as it can."""

import json
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from .world import PATIENCE_S, World


class Client:
    def __init__(self, world: World, words: Sequence[str]) -> None:
        self.process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=world.environment,
            cwd=world.home,
        )
        assert self.process.stdin and self.process.stdout
        self.stdin, self.stdout = self.process.stdin, self.process.stdout
        self.last_id = 0
        self.words = words
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.request("initialize", hello)
        self.write({"method": "notifications/initialized"})

    def write(self, message: Mapping[str, object]) -> None:
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()

    def begin(self, method: str, params: Mapping[str, object]) -> None:
        self.last_id += 1
        self.write({"id": self.last_id, "method": method, "params": params})

    def request(self, method: str, params: Mapping[str, object]) -> dict[str, Any]:
        """The result, or the error, of one request."""
        self.begin(method, params)
        signal.alarm(PATIENCE_S)
        while (reply := json.loads(self.stdout.readline())).get("id") != self.last_id or "method" in reply:
            pass
        signal.alarm(0)
        return dict(reply.get("result") or reply.get("error") or {})

    def call(self, tool: str, **arguments: object) -> str:
        """The text of a call that must succeed."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])
