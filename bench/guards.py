"""What rules and masking add to a flood's time and to a command's."""

import contextlib
import json
import statistics
import time

from .client import Client
from .floods import flood, flood_file, flood_on_enter
from .report import Report
from .sessions import PAUSE_S
from .world import PAIRTTY, Terminal, World, new_world

FLOODS = 9
RUNS = 201
PROGRAMS = ["rm", "dd", "mkfs", "shutdown", "reboot", "kill", "chown", "iptables", "userdel", "truncate"]
RULES = {
    "deny": [rf"^{program}\b" for program in PROGRAMS],
    "ask": [rf"^sudo\s+{program}\b.*--force" for program in PROGRAMS],
    "allow": [rf"^{program}-status\b" for program in PROGRAMS],
}
CONFIGS = {
    "neither": "no-mask = true\n",
    "both": "[policy]\n"
    + "".join(f"{kind} = {json.dumps(rules)}\n" for kind, rules in RULES.items())
    + "[mask]\npatterns = ['acme_[a-z0-9]{24}']\n",
}


def wrap(world: World, config: str, *words: str) -> Terminal:
    (world.home / ".pairtty").mkdir(mode=0o700)
    (world.home / ".pairtty/config.toml").write_text(config)
    return Terminal(world, [PAIRTTY, "wrap", "--quiet", "-n", "s", *words])


def floods() -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in CONFIGS}
    with flood_file() as file:
        for _ in range(FLOODS):
            for name, config in CONFIGS.items():
                with new_world() as world, wrap(world, config, "sh", "-c", flood_on_enter(file)) as terminal:
                    terminal.read_until(b"READY")
                    terminal.settle(PAUSE_S)
                    times[name].append(flood(terminal) * 1000)
    return times


def runs() -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in CONFIGS}
    with contextlib.ExitStack() as stack:
        sides = {}
        for name, config in CONFIGS.items():
            world = stack.enter_context(new_world())
            terminal = stack.enter_context(wrap(world, config, "bash", "--norc"))
            terminal.read_until(b"bash-")
            sides[name] = (terminal, Client(world, [PAIRTTY, "mcp"]))
        for _ in range(RUNS):
            for name, (terminal, client) in sides.items():
                terminal.settle(0.02)
                start = time.perf_counter()
                assert client.call("run", session="s", command="echo hi").startswith("hi\n[exit 0")
                times[name].append((time.perf_counter() - start) * 1000)
    return times


def guards(report: Report) -> None:
    results = {"`cat` of 100 MB": floods(), "`run` of `echo hi`": runs()}
    rows, ratios = [], {}
    for work, times in results.items():
        quartiles = [statistics.quantiles(times[name]) for name in CONFIGS]
        ratios[work] = quartiles[1][1] / quartiles[0][1]
        cells = (f"{middle:,.2f} ms ({low:,.2f} to {high:,.2f})" for low, middle, high in quartiles)
        rows.append((work, *cells, f"{ratios[work]:.2f}"))
    report.table("Rules and masking", ["work", "with neither", "with both", "ratio"], rows)
    for work, ratio in ratios.items():
        report.bar(f"they add at most a tenth to {work}", ratio <= 1.1)
