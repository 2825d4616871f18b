"""The far side of a PuTTY under Wine: `far.py PORT COMMAND...` runs COMMAND on a pty that it joins to a loopback port.

It ends with the command, and the command with the connection.
"""

import contextlib
import os
import pty
import select
import signal
import socket
import sys
import termios


def start(words: list[str]) -> tuple[int, int]:
    pid, terminal = pty.fork()
    if pid == 0:
        # Wine starts us with signals ignored and blocked.
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        termios.tcsetwinsize(0, (24, 80))
        path = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
        os.execvpe(
            words[0], words, {"HOME": os.getcwd(), "PATH": path, "TERM": "xterm", "LANG": "C.UTF-8", "PS1": "$ "}
        )
    return pid, terminal


def relay(wire: socket.socket, terminal: int) -> None:
    """Reading never waits on writing, so a long paste and its echo can't hold each other up."""
    os.set_blocking(terminal, False)
    typed = b""
    while True:
        readable, writable, _ = select.select([wire.fileno(), terminal], [terminal] if typed else [], [])
        if terminal in readable:
            wire.sendall(os.read(terminal, 1 << 16))
        if writable:
            typed = typed[os.write(terminal, typed) :]
        if wire.fileno() in readable:
            if not (more := wire.recv(1 << 16)):
                return
            typed += more


def end_session(leader: int) -> None:
    for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
        with contextlib.suppress(OSError):
            if pid == leader or os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


def main() -> None:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as wire:
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        pid, terminal = start(sys.argv[2:])
        with contextlib.suppress(OSError):
            relay(wire, terminal)
        end_session(pid)


main()
