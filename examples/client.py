"""A client for pairtty's socket protocol (docs/api.md). The session must be at a shell prompt."""

import json
import socket
import struct
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

HOME = Path.home() / ".pairtty"
HEADER = struct.Struct(">BI")  # A frame's kind and length.
BYTES, MESSAGE = 0, 1
LIMITS = {"whole_bytes": 65536, "cut_bytes": 65536, "timeout_ms": 10_000}


class Refused(Exception):
    """The host answered with an error. The argument is its code."""


class Connection:
    """A connection to a session, given by its name or as tcp:127.0.0.1:PORT."""

    def __init__(self, target: str) -> None:
        if target.startswith("tcp:"):
            host, port = target.removeprefix("tcp:").rsplit(":", 1)
            token = json.loads((HOME / "address" / f"tcp-{port}.json").read_bytes())["token"]
            self.socket = socket.create_connection((host, int(port)))
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(str(HOME / "sock" / f"{target}.sock"))
        self.socket.settimeout(30)  # Longer than any call's timeout_ms.
        self.stream = self.socket.makefile("rb")
        if self.receive()["method"] == "challenge":
            self.call("authenticate", token=token)

    def close(self) -> None:
        self.stream.close()
        self.socket.close()

    def receive(self) -> Any:
        if not (line := self.stream.readline()):
            raise ConnectionError("the host closed the connection")
        return json.loads(line)

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, **({"params": params} if params else {})}
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        if "error" in (reply := self.receive()):
            raise Refused(reply["error"]["data"]["code"])
        return reply["result"]

    def send_frame(self, kind: int, content: bytes) -> None:
        self.socket.sendall(HEADER.pack(kind, len(content)) + content)

    def receive_frame(self) -> tuple[int, bytes]:
        if len(header := self.stream.read(HEADER.size)) < HEADER.size:
            raise ConnectionError("the host closed the connection")
        kind, length = HEADER.unpack(header)
        return kind, self.stream.read(length)


def main(target: str) -> None:
    with closing(Connection(target)) as session:
        print("session", session.call("info")["name"])

        run = session.call("run", reader="example", command="echo hi; false", timeout_ms=10_000)
        followed = session.call("follow", reader="example", id=run["typed"]["id"], **LIMITS)
        print(followed["excerpt"]["text"], end="")
        print("exit", followed["outcome"]["exit"])  # A slow command would need follow again, with `had`.

        line = {"text": {"text": "echo $((6*7))", "enter": True}}
        typed = session.call("input", reader="example", input=line, timeout_ms=10_000)
        scope, echoes = {"after_input": typed["at"]}, [typed["echo"]] if typed["echo"] else []
        session.call("wait", scope=scope, until={"pattern": "^42$"}, echoes=echoes, timeout_ms=10_000)
        if "42" in session.call("read", select={"since": typed["at"]}, **LIMITS)["text"].splitlines():
            print("read 42")

        try:
            session.call("resize", cols=1)
        except Refused as error:
            print("refused:", error)

    with closing(Connection(target)) as terminal:
        try:
            terminal.call("attach", read_only=True)
        except Refused as error:
            print("refused:", error)
            return
        terminal.send_frame(MESSAGE, json.dumps({"attach": {"cols": 80, "rows": 24}}).encode())
        output = b""
        while b"42" not in output:
            kind, content = terminal.receive_frame()
            if kind == BYTES:
                output += content
        print("painted")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: client.py NAME_OR_TCP_ADDRESS")
    main(sys.argv[1])
