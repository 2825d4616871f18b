"""What a browser's tab and a recording add to a flood's time."""

import contextlib
import statistics
import subprocess
from collections.abc import Callable, Iterator

from .floods import flood, flood_file, flood_on_enter
from .report import Report
from .world import PAIRTTY, ROOT, Terminal, World, new_world

FLOODS = 9
PAUSE_S = 1.5
ALONE, WATCHED, RECORDED = "alone", "with a tab watching", "with `--record`"


def start(world: World, *words: str) -> subprocess.Popen[bytes]:
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    child = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=quiet, env=world.environment, bufsize=0)
    world.children.append(child)
    return child


def answer(child: subprocess.Popen[bytes]) -> str:
    assert child.stdout
    return child.stdout.readline().decode().strip()


@contextlib.contextmanager
def open_tab(world: World) -> Iterator[Callable[[str], None]]:
    """Gives a way to wait until Chromium shows a text."""
    tab = start(world, "node", str(ROOT / "web/tests/watch.mjs"), answer(start(world, PAIRTTY, "web")))

    def shows(text: str) -> None:
        assert tab.stdin
        tab.stdin.write(f"{text}\n".encode())
        assert answer(tab) == text

    yield shows
    # At the end of its input it closes Chromium, whose helpers would otherwise go on writing in the home folder.
    tab.communicate()


def web(report: Report) -> None:
    times: dict[str, list[float]] = {name: [] for name in (ALONE, WATCHED, RECORDED)}
    with flood_file() as file, contextlib.ExitStack() as stack:
        sides = {}
        for name in times:
            world = stack.enter_context(new_world())
            words = [PAIRTTY, "wrap", "--quiet", "--log-max", "2G", *(["--record"] if name == RECORDED else [])]
            sides[name] = stack.enter_context(Terminal(world, [*words, "sh", "-c", flood_on_enter(file)]))
            sides[name].read_until(b"READY")
            if name == WATCHED:
                tab_shows = stack.enter_context(open_tab(world))
                tab_shows("READY")
        for count in range(1, FLOODS + 1):
            for name, terminal in sides.items():
                terminal.settle(PAUSE_S)
                times[name].append(flood(terminal, count))
                if name == WATCHED:
                    tab_shows(f"FINISHED{count}")
    ratios = {name: statistics.median(all_) / statistics.median(times[ALONE]) for name, all_ in times.items()}
    rows = [
        (name, f"{statistics.median(all_):.2f} s", f"{min(all_):.2f} to {max(all_):.2f} s", f"{ratios[name]:.2f}")
        for name, all_ in times.items()
    ]
    report.table("`cat` of 100 MB, watched or recorded", ["`wrap`", "median", "range", "ratio"], rows)
    report.bar("a watching tab adds at most a tenth", ratios[WATCHED] <= 1.1)
