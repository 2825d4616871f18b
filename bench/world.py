"""A throwaway home folder, and programs on ptys inside it."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn, Self

ROOT = Path(__file__).resolve().parent.parent
PAIRTTY = str(ROOT / "target/release/pairtty")
PATIENCE_S = 300
ROWS, COLS = 40, 120


def give_up(*_: object) -> NoReturn:
    raise TimeoutError(f"nothing came within {PATIENCE_S} s")


# An alarm bounds each read without adding a call to it.
signal.signal(signal.SIGALRM, give_up)


class World:
    def __init__(self, home: Path) -> None:
        self.home = home
        # Those that overwrite their environment, as sshd does, and so can't be known by it.
        self.children: list[subprocess.Popen[bytes]] = []
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home),
            "TMUX_TMPDIR": str(home),
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }

    def processes(self) -> list[int]:
        """The processes that were started here, known by their HOME."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"HOME={self.home}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                    found.append(int(folder.name))
        return found


@contextlib.contextmanager
def new_world() -> Iterator[World]:
    with tempfile.TemporaryDirectory(prefix="pairtty-bench-") as home:
        world = World(Path(home))
        for file in (".bashrc", ".bash_profile"):
            (world.home / file).write_text("PS1='me@box:~$ '\n")
        try:
            yield world
        finally:
            for child in world.children:
                child.kill()
                child.wait()
            while left := world.processes():
                for pid in left:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                time.sleep(0.01)


def gaps(world: World) -> int:
    """How many lines of its logs say that output was missed."""
    logs = [str(log) for log in world.home.glob(".pairtty/log/*.log")]
    found = subprocess.run(
        ["rg", "--no-config", "-F", "[pairtty:", os.devnull, *logs], capture_output=True, check=False
    )
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.count(b"\n")


class Terminal:
    """A program on a pty, whose other end is read as fast as it can be."""

    def __init__(self, world: World, words: Sequence[str]) -> None:
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLS))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *words], stdin=slave, stdout=slave, stderr=slave, env=world.environment, cwd=world.home
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.process.terminate()
        self.process.wait()

    def close(self) -> None:
        if self.master >= 0:
            os.close(self.master)
            self.master = -1

    def press(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def read_until(self, wanted: bytes) -> int:
        """Reads until `wanted` has come, and returns the count of bytes read."""
        count, tail = 0, b""
        signal.alarm(PATIENCE_S)
        while wanted not in tail:
            piece = os.read(self.master, 1 << 16)
            count, tail = count + len(piece), tail[-len(wanted) :] + piece
        signal.alarm(0)
        return count

    def settle(self, quiet_s: float) -> None:
        """Reads until nothing has come for `quiet_s`."""
        while select.select([self.master], [], [], quiet_s)[0]:
            os.read(self.master, 1 << 16)
