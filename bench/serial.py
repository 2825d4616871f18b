"""A minute at 3 Mbaud's rate on a pty pair, through `serial` and through picocom."""

import os
import threading
import time
import tty
from pathlib import Path

from .report import Report
from .world import PAIRTTY, Terminal, World, new_world

SECONDS = 60
BYTES_A_SECOND = 300_000

# A full-speed USB adapter delivers once a millisecond.
TICK_S = 0.001

WAYS = {
    "picocom": ["picocom", "--quiet", "-b", "3000000", "--logfile", "picocom.log"],
    "serial": [PAIRTTY, "serial", "-b", "3000000"],
}


def cpu_s(world: World) -> float:
    """Of every thread in `world`."""
    threads = (file for pid in world.processes() for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


def transmit(master: int, data: bytes, lost: list[int]) -> None:
    """Like a UART without flow control, it never waits: what the tty doesn't take is lost."""
    start, sent = time.perf_counter(), 0
    while sent < len(data):
        time.sleep(TICK_S)
        due = min(len(data), int((time.perf_counter() - start) * BYTES_A_SECOND))
        try:
            lost.append(due - sent - os.write(master, data[sent:due]))
        except BlockingIOError:
            lost.append(due - sent)
        sent = due
    os.set_blocking(master, True)
    os.write(master, b"FINISHED\r\n")


def serial(report: Report) -> None:
    line = "[{:12.6f}] sensor {:07}: the quick brown fox jumps over the lazy dog\r\n"
    count = SECONDS * BYTES_A_SECOND // len(line.format(0, 0))
    data = "".join(line.format(number / 1000, number) for number in range(count)).encode()
    rows, used = [], {}
    for name, words in WAYS.items():
        master, slave = os.openpty()
        tty.setraw(slave)
        with new_world() as world, Terminal(world, [*words, os.ttyname(slave)]) as terminal:
            terminal.settle(1)
            os.set_blocking(master, False)
            lost: list[int] = []
            before = cpu_s(world)
            threading.Thread(target=transmit, args=(master, data, lost)).start()
            shown = terminal.read_until(b"FINISHED\r\n") - len(b"FINISHED\r\n")
            terminal.settle(1)
            used[name] = cpu_s(world) - before
            log = b"".join(file.read_bytes() for file in world.home.rglob("*.log"))
        os.close(master)
        os.close(slave)
        is_whole = log.replace(b"\r", b"") == data.replace(b"\r", b"") + b"FINISHED\n"
        rows.append((name, f"{sum(lost)}", f"{len(data) - shown}", "yes" if is_whole else "no", f"{used[name]:.2f} s"))
    head = ["through", "bytes that the port refused", "missing on the terminal", "the log is whole", "CPU"]
    report.table(f"{len(data) / 1e6:.0f} MB in a minute on a serial line", head, rows)
    report.bar("no byte is lost", rows[-1][1:4] == ("0", "0", "yes"))
    ratio = used["serial"] / used["picocom"]
    report.bar(f"it takes no more CPU than picocom ({ratio:.2f})", ratio <= 1)
