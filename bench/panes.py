"""A tmux pane: a command's time there beside the tools for tmux, and what sharing costs a flood."""

import contextlib
import statistics
import subprocess
import time

from .client import Client
from .passthrough import flood_on_enter, log_lines
from .report import Report
from .sessions import PAUSE_S, call
from .world import COLS, PAIRTTY, ROWS, Terminal, World, new_world
