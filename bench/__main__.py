"""Runs the parts of the benchmark, and prints their tables as Markdown."""

import argparse
import sys
from pathlib import Path

from . import (
    builds,
    chart,
    files,
    fleet,
    guards,
    history,
    jobs,
    judge,
    link,
    listen,
    masking,
    panes,
    passthrough,
    putty,
    resources,
    screens,
    search,
    serial,
    sessions,
    standby,
    talk,
    tenfold,
    web,
)
from .report import Report

PARTS = {
    "cat": passthrough.cat,
    "transcript": passthrough.transcript,
    "echo": passthrough.echo,
    "jobs": jobs.jobs,
    "screens": screens.screens,
    "talk": talk.talk,
    "start": jobs.start,
    "listen": listen.listen,
    "memory": resources.memory,
    "builds": builds.builds,
    "search": search.search,
    "history": history.history,
    "exit": resources.leaving,
    "sessions": sessions.idle,
    "spawn": sessions.starting,
    "standby": standby.standby,
    "guards": guards.guards,
    "judge": judge.judge,
    "masking": masking.masking,
    "panes": panes.panes,
    "serial": serial.serial,
    "fleet": fleet.fleet,
    "link": link.link,
    "files": files.files,
    "web": web.web,
    "tenfold": tenfold.tenfold,
    "putty": putty.putty,
}
ONLY_WHEN_NAMED = ("tenfold", "putty")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all but the last two)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios into this SVG file")
    arguments = parser.parse_args()
    chosen = arguments.parts or [part for part in PARTS if part not in ONLY_WHEN_NAMED]
    for unknown in set(chosen) - set(PARTS):
        parser.error(f"{unknown!r} is not a part; choose from {', '.join(PARTS)}")
    report = Report()
    for part in chosen:
        PARTS[part](report)
    if arguments.chart:
        arguments.chart.write_text(chart.svg(report.shares))
    return 1 if report.missed else 0


sys.exit(main())
