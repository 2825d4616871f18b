"""Files of 20 MB through ssh, beside scp, lrzsz and a bare base64 pipe; and the round trips of a read and an edit."""

import base64
import contextlib
import filecmp
import os
import random
import re
import shlex
import subprocess
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path

from .fleet import start_sshd
from .link import logged_in
from .relay import Relay
from .report import Report, ratio, spread
from .tools import Pairtty
from .world import Terminal, World, new_world

SIZE = 20_000_000
SLOW = "20 Mbit/s, 50 ms"
ROUNDS = {"loopback": 5, SLOW: 1}
LOGIN = "cd; PS1='me@far:~$ ' exec bash --norc"
SETTLE_S = 0.3
TIMEOUT_MS = 200_000

# Copies the first file to the second, in one direction.
Way = Callable[[str, Path, Path], None]


def log_lines() -> bytes:
    dice = random.Random(1)
    lines = (
        f"2026-01-05T10:{n // 6000 % 60:02}:{n // 100 % 60:02}.{dice.randrange(1000):03}Z INFO 10.0.{dice.randrange(8)}."
        f"{dice.randrange(256)} GET /items/{dice.randrange(10**6)} {dice.choice((200, 200, 304, 404))} "
        f"{dice.randrange(900)} ms id={dice.getrandbits(32):08x}\n"
        for n in range(SIZE // 60)
    )
    return "".join(lines).encode()[:SIZE]


def by_pairtty(world: World, ssh: list[str]) -> Way:
    tool = Pairtty(world)
    time.sleep(SETTLE_S)
    tool.call("run", session="s", command=shlex.join([*ssh, "-t", "far", LOGIN]))
    tool.run("true")

    def copy(direction: str, source: Path, target: Path) -> None:
        local, path = (source, target) if direction == "put" else (target, source)
        arguments = {"direction": direction, "local": str(local), "path": str(path), "timeout_ms": TIMEOUT_MS}
        said = tool.call("copy_file", session="s", **arguments)
        while said.startswith("[running"):
            said = tool.call("run", session="s", timeout_ms=TIMEOUT_MS)
        assert said.startswith("[ok"), said

    return copy


def by_pipe(terminal: Terminal) -> Way:
    """It checks nothing, and compresses nothing."""

    def copy(direction: str, source: Path, target: Path) -> None:
        if direction == "put":
            text = memoryview(base64.b64encode(source.read_bytes()))
            line = f"stty raw -echo; echo g''o; head -c {len(text)} | base64 -d >{target}; stty sane\r"
            terminal.press(line.encode())
            terminal.read_until(b"go\n")
            while text:
                text = text[os.write(terminal.master, text[: 1 << 16]) :]
            terminal.read_until(b"$ ")
            return
        terminal.press(f"stty raw -echo; echo g''o; base64 {source}; stty sane; echo '#'end\r".encode())
        got = bytearray()
        while not got.endswith(b"$ "):
            got += os.read(terminal.master, 1 << 16)
        target.write_bytes(base64.b64decode(got.partition(b"go\n")[2].rpartition(b"#end")[0]))

    return copy


def by_lrzsz(terminal: Terminal) -> Way:
    def copy(direction: str, source: Path, target: Path) -> None:
        send, receive = ["sz", "-bq", str(source)], ["rz", "-bqy"]
        near, far = (send, receive) if direction == "put" else (receive, send)
        terminal.press(f"\x15cd {target.parent}; {shlex.join(far)}\r".encode())
        terminal.read_until(b"**\x18B")
        # Through pipes, since lrzsz would change the settings of a tty.
        with subprocess.Popen(near, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=target.parent) as program:
            assert program.stdin and program.stdout
            with subprocess.Popen(["cat"], stdin=terminal.master, stdout=program.stdin) as up:
                subprocess.run(["cat"], stdin=program.stdout, stdout=terminal.master, check=True)
                up.kill()

    return copy


def by_scp(ssh: list[str]) -> Way:
    def copy(direction: str, source: Path, target: Path) -> None:
        ends = [str(source), f"far:{target}"] if direction == "put" else [f"far:{source}", str(target)]
        subprocess.run(["scp", "-q", *ssh[1:], *ends], check=True)

    return copy


@contextlib.contextmanager
def logged_in_terminal(world: World, ssh: list[str]) -> Iterator[Terminal]:
    with Terminal(world, [*ssh, "-t", "far", LOGIN]) as terminal:
        terminal.read_until(b"$ ")
        tty.setraw(terminal.master)
        yield terminal


def timed(way: Way, direction: str, source: Path, *terminals: Terminal) -> float:
    target = source.parent / "copies" / source.name
    target.unlink(missing_ok=True)
    for terminal in terminals:
        terminal.settle(SETTLE_S)
    start = time.monotonic()
    way(direction, source, target)
    seconds = time.monotonic() - start
    assert filecmp.cmp(source, target, shallow=False)
    return seconds


def on_link(report: Report, link: str) -> None:
    with new_world() as far, new_world() as near, contextlib.ExitStack() as stack:
        config = start_sshd(far)
        with Path(config).with_name("sshd_config").open() as settings:
            (port,) = re.findall(r"127.0.0.1:(\d+)", settings.read())
        if link == SLOW:
            port = stack.enter_context(Relay(int(port), 0.05, 20e6)).port
        ssh = ["ssh", "-F", config, "-o", f"Port={port}"]
        terminal = stack.enter_context(logged_in_terminal(near, ssh))
        # ZMODEM would set off ssh's escapes.
        unescaped = stack.enter_context(logged_in_terminal(near, [*ssh, "-e", "none"]))
        ways = {
            "pairtty": by_pairtty(near, ssh),
            "a bare base64 pipe": by_pipe(terminal),
            "lrzsz": by_lrzsz(unescaped),
            "scp": by_scp(ssh),
        }
        (near.home / "copies").mkdir()
        (near.home / "random").write_bytes(random.Random(1).randbytes(SIZE))
        (near.home / "log").write_bytes(log_lines())
        times: dict[tuple[str, str], dict[str, list[float]]] = {}
        for case in [(name, direction) for name in ("random", "log") for direction in ("put", "get")] * ROUNDS[link]:
            for name, way in ways.items():
                seconds = timed(way, case[1], near.home / case[0], terminal, unescaped)
                times.setdefault(case, {}).setdefault(name, []).append(seconds)
    rows = [
        [f"{direction} {name}", *(spread(row[way], "s") for way in ways)] for (name, direction), row in times.items()
    ]
    report.table(f"20 MB through ssh: {link}", ["", *ways], rows)
    for (name, direction), row in times.items():
        bars = {"a bare base64 pipe": 1.2} if name == "random" else {}
        if link == SLOW:
            bars["scp"] = 1.5 if name == "random" else 1.0
        for peer, bar in bars.items():
            share = ratio(row["pairtty"], row[peer])
            report.bar(f"to {direction} {name} takes at most {bar} × {peer} ({share:.2f})", share <= bar)


def round_trips(report: Report) -> None:
    counts = {}
    with logged_in(Pairtty, "bash") as (tool, relay):
        tool.run("seq 200 >conf")
        for name, arguments in {"read_file": {}, "edit_file": {"old": "200", "new": "two hundred"}}.items():
            time.sleep(SETTLE_S)
            before, start = relay.round_trips, time.monotonic()
            tool.call(name, session="s", path="conf", **arguments)
            counts[name] = (relay.round_trips - before, time.monotonic() - start)
    rows = [[name, str(count), f"{1000 * seconds:.0f} ms"] for name, (count, seconds) in counts.items()]
    report.table("A small file beyond a round trip of 100 ms", ["call", "round trips", "time"], rows)
    report.bar("a read takes at most 3 round trips", counts["read_file"][0] <= 3)
    report.bar("an edit takes at most 5", counts["edit_file"][0] <= 5)


def files(report: Report) -> None:
    round_trips(report)
    for link in ROUNDS:
        on_link(report, link)
