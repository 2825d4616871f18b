"""pairtty and the similar tools, each driven by the fewest calls that give a command's output and code."""

import json
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .client import Client
from .world import COLS, PAIRTTY, ROOT, ROWS, Terminal, World

PYTHON_BIN = ROOT / "target/peers/python/bin"
TIMEOUT_S = 20
POLL_S = 0.02


@dataclass
class Answer:
    output: str
    code: int | None


class Tool:
    """An MCP server with one bash, and a count of the calls made and the bytes of text returned."""

    def __init__(self, world: World, words: list[str]) -> None:
        self.client = Client(world, words)
        self.calls = self.bytes = 0

    def call(self, tool: str, **arguments: object) -> str:
        result = self.client.request("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(block.get("text", "") for block in result.get("content", []))
        self.calls += 1
        self.bytes += len(text.encode())
        return text

    def call_json(self, tool: str, **arguments: object) -> dict[str, Any]:
        """The result's fields; none if it is an error."""
        text = self.call(tool, **arguments)
        return dict(json.loads(text)) if text.startswith("{") else {}

    def run(self, command: str) -> Answer:
        raise NotImplementedError

    def enter(self, shell: str) -> None:
        """Starts a shell within the shell."""
        self.run(shell)


def start_tmux(world: World) -> str:
    socket = f"{world.home}/tmux"
    new = ["tmux", "-S", socket, "-f", "/dev/null", "new-session", "-d", "-s", "s", "-x", str(COLS), "-y", str(ROWS)]
    subprocess.run(new, env=world.environment, cwd=world.home, check=True)
    return socket


class Pairtty(Tool):
    def __init__(self, world: World) -> None:
        self.terminal = Terminal(world, [PAIRTTY, "wrap", "-n", "s", "bash"])
        self.terminal.read_until(b"$ ")
        # The person's terminal, which takes all that it is sent.
        subprocess.Popen(
            ["cat"],
            stdin=self.terminal.master,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=world.environment,
        )
        super().__init__(world, [PAIRTTY, "mcp"])

    def run(self, command: str) -> Answer:
        output, _, status = self.call("run", session="s", command=command).rpartition("\n")
        code = re.match(r"\[exit (\d+)", status)
        return Answer(output, int(code[1]) if code else None)


class PairttyOnPane(Pairtty):
    def __init__(self, world: World) -> None:
        share = [PAIRTTY, "share", "--quiet", "-n", "s", "--tmux-socket", start_tmux(world), "tmux:%0"]
        subprocess.run(share, env=world.environment, check=True)
        Tool.__init__(self, world, [PAIRTTY, "mcp"])


class Floor(Tool):
    """What no tool can beat: the command typed into a bash on a bare pty, and one ping of an MCP server."""

    def __init__(self, world: World) -> None:
        self.terminal = Terminal(world, ["bash"])
        self.terminal.read_until(b"$ ")
        super().__init__(world, [PAIRTTY, "mcp"])

    def run(self, command: str) -> Answer:
        self.client.request("ping", {})
        self.terminal.press(f"{command}\r".encode())
        self.terminal.read_until(b"$ ")
        return Answer("", None)


class Cleat(Tool):
    def __init__(self, world: World) -> None:
        super().__init__(world, [str(PYTHON_BIN / "cleat")])

    def run(self, command: str) -> Answer:
        result = self.call_json("run_command", command=command, timeout=TIMEOUT_S)
        return Answer(result.get("stdout", ""), result.get("exit_code"))


class Expty(Tool):
    def __init__(self, world: World) -> None:
        super().__init__(world, [str(PYTHON_BIN / "expty-mcp")])
        self.call("spawn", command="bash")

    def run(self, command: str) -> Answer:
        result = self.call_json("exec_expect", command=command, timeout=TIMEOUT_S, check_exit_code_cmd="echo $?")
        return Answer(result.get("output", ""), result.get("exit_code"))


class Libtmux(Tool):
    def __init__(self, world: World) -> None:
        world.environment |= {"LIBTMUX_SOCKET_PATH": start_tmux(world), "FASTMCP_CHECK_FOR_UPDATES": "off"}
        super().__init__(world, [str(PYTHON_BIN / "libtmux-mcp")])

    def run(self, command: str) -> Answer:
        result = self.call_json("run_command", command=command, pane_id="%0", timeout=TIMEOUT_S)
        return Answer("\n".join(result.get("output", [])), result.get("exit_status"))

    def enter(self, shell: str) -> None:
        self.call("send_keys", keys=shell, pane_id="%0")


class Terminalcp(Tool):
    """It has no notion of a command, so the code is echoed after it, and the stream is polled for that."""

    def __init__(self, world: World) -> None:
        super().__init__(world, [str(ROOT / "bench/others/node_modules/.bin/terminalcp"), "--mcp"])
        self.call("terminalcp", args={"action": "start", "command": "bash", "name": "s"})

    def enter(self, shell: str) -> None:
        self.call("terminalcp", args={"action": "stdin", "id": "s", "data": f"{shell}\r"})

    def run(self, command: str) -> Answer:
        self.enter(f"{command}; echo code=$?")
        output, deadline = "", time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            output += self.call("terminalcp", args={"action": "stream", "id": "s", "since_last": True})
            if code := re.search(r"code=(\d+)", output[-200:]):
                return Answer(output, int(code[1]))
            time.sleep(POLL_S)
        return Answer(output, None)


class TmuxRs(Tool):
    def __init__(self, world: World) -> None:
        super().__init__(world, [str(ROOT / "target/peers/cargo/bin/tmux-mcp-rs"), "--socket", start_tmux(world)])

    def run(self, command: str) -> Answer:
        started = self.call_json("execute-command", paneId="%0", command=command)
        # It has the code first and the output a moment later, unless that has scrolled out of reach.
        for _ in range(3):
            result = self.call_json("get-command-result", commandId=started.get("commandId"), waitMs=TIMEOUT_S * 1000)
            if "output" in result:
                return Answer(result["output"], result.get("exitCode"))
            time.sleep(POLL_S / 2)
        output = self.call("capture-pane", paneId="%0")
        return Answer(output, result.get("exitCode"))

    def enter(self, shell: str) -> None:
        self.call("execute-command", paneId="%0", command=shell, rawMode=True)


TOOLS: dict[str, Callable[[World], Tool]] = {
    "pairtty": Pairtty,
    "cleat 0.2.4": Cleat,
    "expty-mcp 0.1.2": Expty,
    "libtmux-mcp 0.1.0a22": Libtmux,
    "terminalcp 1.3.3": Terminalcp,
    "tmux-mcp-rs 0.6.0": TmuxRs,
}
