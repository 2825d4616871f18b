"""What `pairtty init` adds to a shell's start."""

import statistics
import time
from pathlib import Path

from .report import Report, spread
from .world import PAIRTTY, Terminal, World, new_world

STARTS = 40
BAR_MS = 20

# Each shell's start-up file, the line for pairtty, and the one that sets the prompt.
SHELLS = {
    "bash": (".bashrc", 'eval "$(pairtty init bash)"', "PS1='ready$ '"),
    "zsh": (".zshrc", 'eval "$(pairtty init zsh)"', "PS1='ready$ '"),
    "fish": (".config/fish/config.fish", "pairtty init fish | source", "function fish_prompt; echo 'ready$ '; end"),
}


def start_ms(world: World, shell: str) -> float:
    """From starting the shell to its first prompt."""
    start = time.perf_counter()
    with Terminal(world, [shell]) as terminal:
        terminal.read_until(b"ready$")
        taken = (time.perf_counter() - start) * 1000
    while world.processes():
        time.sleep(0.01)
    return taken


def standby(report: Report) -> None:
    rows, added = [], []
    for shell, (file, init, prompt) in SHELLS.items():
        times: dict[str, list[float]] = {"": [], init: []}
        with new_world() as world:
            world.environment["PATH"] = f"{Path(PAIRTTY).parent}:{world.environment['PATH']}"
            # Without these, fish starts by reading every manual page.
            for folder in (".local/share/fish/generated_completions", ".cache/fish/generated_completions"):
                (world.home / folder).mkdir(parents=True)
            (world.home / file).parent.mkdir(parents=True, exist_ok=True)
            for _ in range(STARTS):
                for line, all_ in times.items():
                    (world.home / file).write_text(f"{line}\n{prompt}\n")
                    all_.append(start_ms(world, shell))
            assert (world.home / ".pairtty/sock").is_dir(), f"{shell} was never on standby"
        added.append(statistics.median(times[init]) - statistics.median(times[""]))
        rows.append((shell, *(spread(all_, "ms", 1) for all_ in times.values()), f"{added[-1]:.1f} ms"))
    report.table("From a shell's start to its prompt", ["shell", "alone", "on standby", "added"], rows)
    report.bar(f"standby adds less than {BAR_MS} ms to each", max(added) < BAR_MS)
