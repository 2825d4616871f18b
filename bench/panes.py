"""A tmux pane: a command's time there beside the tools for tmux, and what sharing costs a flood."""

import statistics
import subprocess

from .floods import flood, flood_file, flood_on_enter
from .jobs import JOBS, measure
from .passthrough import FLOODS, THROUGH
from .report import Report
from .tools import TOOLS, PairttyOnPane
from .world import PAIRTTY, Terminal, gaps, new_world


def command(report: Report) -> None:
    tallies = measure(JOBS[0], {"pairtty": PairttyOnPane} | {name: TOOLS[name] for name in TOOLS if "tmux" in name})
    report.table("`echo hi` on a pane", ["tool", "calls, bytes, time"], [(n, t.cell()) for n, t in tallies.items()])
    ours = tallies.pop("pairtty")
    for name, tally in tallies.items():
        share = statistics.median(ours.times_ms) / statistics.median(tally.times_ms)
        report.bar(f"it is right, in at most a fifth of {name}'s time ({share:.2f})", ours.is_right() and share <= 0.2)


def flooded(report: Report) -> None:
    times: dict[str, list[float]] = {"unshared": [], "shared": []}
    found = 0
    with flood_file() as file:
        for _ in range(FLOODS):
            for name, runs in times.items():
                with new_world() as world:
                    with Terminal(world, THROUGH["tmux"](world, flood_on_enter(file))) as terminal:
                        terminal.read_until(b"READY")
                        if name == "shared":
                            share = [PAIRTTY, "share", "--quiet", "--tmux-socket", f"{world.home}/tmux", "tmux:%0"]
                            subprocess.run(share, env=world.environment, check=True)
                        terminal.settle(0.1)
                        runs.append(flood(terminal))
                    found += gaps(world)
    median = {name: statistics.median(runs) for name, runs in times.items()}
    rows = [(name, f"{median[name]:.2f} s", f"{min(runs):.2f} to {max(runs):.2f} s") for name, runs in times.items()]
    report.table("`cat` of 100 MB in a pane", ["the pane is", "median", "range"], rows)
    ratio = median["shared"] / median["unshared"]
    report.bar(f"sharing makes it at most 1.3 times as slow ({ratio:.2f})", ratio <= 1.3)
    report.bar(f"the logs have no gap ({found} found)", found == 0)


def panes(report: Report) -> None:
    command(report)
    flooded(report)
