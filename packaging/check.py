"""Installs each package of target/dist from its file, with no Rust and no registry, and has it do the main job.

Run it after `scripts/release`.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "target/dist"
IS_WINDOWS = sys.platform == "win32"
PATIENCE_S = 60
PROMPT = "outer> "


def only(pattern: str) -> Path:
    (file,) = DIST.glob(pattern)
    return file


def found(program: str, folders: str | None = None) -> str:
    path = shutil.which(program, path=folders)
    assert path, f"{program} is missing"
    return path


class Machine:
    """A new home folder, and a PATH with only Node and the system's own programs."""

    def __init__(self, home: Path) -> None:
        self.home = home
        system = (
            [str(Path(os.environ["SYSTEMROOT"], "System32"))]
            if IS_WINDOWS
            else ["/usr/bin", "/bin", "/usr/sbin", "/sbin"]
        )
        self.environment = {
            **{name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"), str(home)),
            "PATH": os.pathsep.join([str(Path(found("node")).parent), *system]),
            "TERM": "xterm",
            "SHELL": "/bin/sh",
            "PS1": PROMPT,
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }
        assert not shutil.which("cargo", path=self.environment["PATH"]), "Rust is among the system's programs"

    def run(self, *words: str | Path) -> str:
        return subprocess.check_output(words, env=self.environment, cwd=self.home, text=True, timeout=PATIENCE_S)

    @contextlib.contextmanager
    def agent(self, pairtty: list[str]) -> Iterator[Callable[..., str]]:
        """Starts the server, and gives what calls a tool."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*pairtty, "mcp"], env=self.environment, cwd=self.home, stdin=pipe, stdout=pipe
        ) as server:

            def send(method: str, **fields: object) -> None:
                assert server.stdin
                server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
                server.stdin.flush()

            def ask(method: str, **params: object) -> dict[str, Any]:
                assert server.stdout
                send(method, id=time.time_ns() % 10**9, params=params)
                return dict(json.loads(server.stdout.readline())["result"])

            ask(
                "initialize",
                protocolVersion="2025-06-18",
                capabilities={},
                clientInfo={"name": "check", "version": "1"},
            )
            send("notifications/initialized")
            yield lambda tool, **arguments: ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"]
        assert server.returncode == 0, f"the server ended with {server.returncode}"


def with_uvx(machine: Machine) -> list[str]:
    uvx = found("uvx", os.pathsep.join(str(ROOT / "target/packaging" / folder) for folder in ("bin", "Scripts")))
    machine.environment |= {"UV_OFFLINE": "1", "UV_NO_INDEX": "1", "UV_PYTHON": sys.executable}
    return [uvx, "--quiet", "--from", str(only("*.whl")), "pairtty"]


def with_npx(machine: Machine) -> list[str]:
    (machine.home / "package.json").write_text("{}")
    machine.run(found("npm"), "install", "--no-audit", "--no-fund", *DIST.glob("*.tgz"))
    return [found("npx"), "pairtty"]


def with_npm(machine: Machine) -> list[str]:
    prefix = machine.home / "npm"
    machine.run(found("npm"), "install", "--global", "--prefix", prefix, *DIST.glob("*.tgz"))
    return [found("pairtty", str(prefix if IS_WINDOWS else prefix / "bin"))]


def with_dpkg(machine: Machine) -> list[str]:
    root = machine.home / "root"
    root.mkdir()
    machine.run("dpkg", f"--root={root}", "--log=dpkg.log", "--force-not-root", "--install", only("*.deb"))
    return [str(root / "usr/bin/pairtty")]


def from_archive(machine: Machine) -> list[str]:
    """Takes the file and the program by the names that Cargo.toml gives cargo-binstall."""
    package = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
    suffix, layout = ".zip" if IS_WINDOWS else ".tar.gz", package["metadata"]["binstall"]
    target = only(f"*{suffix}").name.removesuffix(suffix).split("-", 2)[2]
    names = {**package, "repo": "", "target": target, "bin": "pairtty", "archive-suffix": suffix}
    names["binary-ext"] = ".exe" if IS_WINDOWS else ""
    url, program = (re.sub(r"\{ (\S+) \}", lambda name: names[name[1]], layout[key]) for key in ("pkg-url", "bin-dir"))
    shutil.unpack_archive(DIST / url.rpartition("/")[2], machine.home)
    return [str(machine.home / program)]


def spawns(machine: Machine, pairtty: list[str]) -> None:
    with machine.agent(pairtty) as call:
        assert "[matched" in (started := call("spawn", name="own", wait_for="[$#>] ?$")), started
        answer = call("run", session="own", command="set /a 6 * 7" if IS_WINDOWS else "expr 6 + 36")
        call("close", session="own")
    assert "42" in answer and "exit 0" in answer, answer


if sys.platform != "win32":
    import pty
    import select
    import termios

    class Terminal:
        """The person's terminal, with a shell that has job control and leaves the terminal's settings alone."""

        def __init__(self, machine: Machine) -> None:
            self.pid, self.master = pty.fork()
            if self.pid == 0:
                # A job in the background or under nohup ignores these, and the shell's commands would too.
                for number in (signal.SIGINT, signal.SIGHUP):
                    signal.signal(number, signal.SIG_DFL)
                os.chdir(machine.home)
                os.execve("/bin/dash", ["dash", "-i"], machine.environment)
            self.unseen = ""
            termios.tcsetwinsize(self.master, (24, 80))
            self.shows(PROMPT)
            self.settings = termios.tcgetattr(self.master)

        def press(self, keys: str) -> None:
            os.write(self.master, keys.encode())

        def shows(self, pattern: str) -> str:
            """Reads past the next match, and gives that."""
            deadline = time.monotonic() + PATIENCE_S
            while not (match := re.search(pattern, self.unseen)):
                assert time.monotonic() < deadline, f"never came: {pattern}; last seen: {self.unseen[-500:]!r}"
                if select.select([self.master], [], [], 1)[0]:
                    self.unseen += os.read(self.master, 1 << 16).decode(errors="replace")
            self.unseen = self.unseen[match.end() :]
            return match[0]

        def is_given_back(self, status: int) -> None:
            self.shows(PROMPT)
            assert termios.tcgetattr(self.master) == self.settings, "the terminal's settings have changed"
            self.press("echo status=$?.\r")
            assert (shown := self.shows(r"status=\d+\.")) == f"status={status}.", shown
            self.shows(PROMPT)

    def shares(machine: Machine, pairtty: list[str]) -> None:
        """A person and an agent share a shell, and the launcher keeps resizes, Ctrl-C, Ctrl-Z, signals and exit codes."""
        terminal, wrap = Terminal(machine), shlex.join([*pairtty, "wrap", "-n"])
        try:
            terminal.press(f"PS1='inner$ ' {wrap} s bash --norc\r")
            terminal.shows(r"(?<!')inner\$ ")
            with machine.agent(pairtty) as call:
                answer = call("run", session="s", command="expr 6000 + 42")
            assert "6042" in answer and "exit 0" in answer, answer
            terminal.shows("6042")
            termios.tcsetwinsize(terminal.master, (50, 132))
            terminal.press("until stty size | grep 132; do sleep 0.1; done; sh -c 'echo up$((1 + 1)); exec cat'\r")
            terminal.shows("50 132")
            terminal.shows("up2")
            terminal.press("\x03")
            terminal.shows(r"inner\$ ")
            terminal.press("exit 3\r")
            terminal.is_given_back(3)

            for number in (signal.SIGTERM, signal.SIGHUP):
                terminal.press(f"{wrap} {number.name} sh -c 'echo up$((1 + 1)); exec tr a-z A-Z'\r")
                terminal.shows("up2")
                terminal.press("\x1a")
                terminal.is_given_back(128 + signal.SIGTSTP)
                terminal.press("fg\r")
                terminal.shows("tr a-z")
                terminal.press("back\r")
                terminal.shows("BACK")
                # What npx does with a signal is npm's own affair.
                if Path(pairtty[0]).name == "npx":
                    terminal.press("\x04")
                    return terminal.is_given_back(0)
                os.kill(os.tcgetpgrp(terminal.master), number)
                terminal.is_given_back(128 + number)
        finally:
            os.close(terminal.master)
            os.waitpid(terminal.pid, 0)


def main() -> None:
    for install in [from_archive, with_uvx, with_npm, with_npx, *([with_dpkg] if sys.platform == "linux" else [])]:
        with tempfile.TemporaryDirectory(prefix="pairtty-", ignore_cleanup_errors=True) as home:
            machine = Machine(Path(home))
            pairtty = install(machine)
            spawns(machine, pairtty)
            if sys.platform != "win32":
                shares(machine, pairtty)
        print(f"Installed {install.__name__.replace('_', ' ')}, it works.")


main()
