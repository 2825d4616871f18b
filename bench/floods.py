"""Made-up output of several kinds, the same each time, and the time that it takes to pass."""

import contextlib
import random
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .world import COLS, ROWS, Terminal

FLOOD_BYTES = 100_000_000
LINES = 10_000
WORDS = ["GET", "POST", "/api/orders", "status=200", "cache", "miss", "user", "retry", "upstream", "closed"]
HAN = [chr(point) for point in range(0x4E00, 0x5200)] + list("。、のにをはがでてと")


def words(rng: random.Random) -> list[str]:
    return rng.choices(WORDS, k=rng.randint(3, 9))


def stamp(line: int) -> str:
    return f"2026-01-01T00:{line // 60 % 60:02}:{line % 60:02}Z"


def log(rng: random.Random) -> str:
    return "".join(f"{stamp(n)} INFO [{rng.randrange(1 << 32):08x}] {' '.join(words(rng))}\n" for n in range(LINES))


def short(_: random.Random) -> str:
    return "".join(f"{n}\n" for n in range(100_000, 200_000))


def colour(rng: random.Random) -> str:
    def paint(word: str) -> str:
        return f"\x1b[38;5;{rng.randrange(256)}m{word}\x1b[0m" if rng.random() < 0.4 else word

    lead = "\x1b[2m{}\x1b[0m \x1b[1;32mINFO\x1b[0m "
    return "".join(lead.format(stamp(n)) + " ".join(map(paint, words(rng))) + "\n" for n in range(LINES))


def cjk(rng: random.Random) -> str:
    return "".join(f"{stamp(n)} {''.join(rng.choices(HAN, k=rng.randint(10, 45)))}\n" for n in range(LINES))


def redraws(rng: random.Random) -> str:
    """Frames like top's, on the alternate screen. Every row changes in each."""

    def row(at: int) -> str:
        figures = f"{rng.randrange(99999):5} \x1b[1;3{at % 7 + 1}m{rng.random() * 100:5.1f}\x1b[m"
        return f"\x1b[{at + 1};1H{figures} {' '.join(words(rng))[: COLS - 20]}\x1b[K"

    return "\x1b[?1049h" + "".join(row(n % ROWS) for n in range(LINES)) + "\x1b[?1049l"


KINDS: dict[str, Callable[[random.Random], str]] = {
    "log lines": log,
    "short lines": short,
    "colour": colour,
    "CJK": cjk,
    "full-screen redraws": redraws,
}


@contextlib.contextmanager
def flood_file(kind: str = "log lines", size: int = FLOOD_BYTES) -> Iterator[Path]:
    """A file of `size` bytes of that kind, to within half a percent."""
    block = KINDS[kind](random.Random(7770)).encode()
    with tempfile.NamedTemporaryFile(prefix="pairtty-bench-") as file:
        file.writelines([block] * round(size / len(block)))
        file.flush()
        yield Path(file.name)


def flood_on_enter(file: Path) -> str:
    """A shell line that prints READY, and then, at each Enter, `file` and FINISHED with a count."""
    return f"echo READY; n=0; while read go; do cat {shlex.quote(str(file))}; echo FINISHED$((n+=1)); done"


def flood(terminal: Terminal, count: int = 1) -> float:
    """Starts the `count`th flood of `flood_on_enter`, and returns the seconds until its end is shown."""
    start = time.perf_counter()
    terminal.press(b"\r")
    terminal.read_until(b"FINISHED%d" % count)
    return time.perf_counter() - start
