"""Runs the parts of the benchmark, and prints their tables as Markdown."""

import argparse
import sys

from . import fleet, guards, jobs, panes, passthrough, putty, resources, serial, sessions, web
from .report import Report

PARTS = {
    "cat": passthrough.cat,
    "echo": passthrough.echo,
    "memory": resources.memory,
    "exit": resources.leaving,
    "sessions": sessions.idle,
    "spawn": sessions.starting,
    "guards": guards.guards,
    "jobs": jobs.jobs,
    "panes": panes.panes,
    "serial": serial.serial,
    "fleet": fleet.fleet,
    "web": web.web,
    "putty": putty.putty,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all but putty)")
    chosen = parser.parse_args().parts or [part for part in PARTS if part != "putty"]
    for unknown in set(chosen) - set(PARTS):
        parser.error(f"{unknown!r} is not a part; choose from {', '.join(PARTS)}")
    report = Report()
    for part in chosen:
        PARTS[part](report)
    return 1 if report.missed else 0


sys.exit(main())
