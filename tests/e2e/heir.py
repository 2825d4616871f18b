"""Starts a serial session on the first pty, closes that, and opens the terminal that gets its number.

Once its input ends, it fails unless that terminal still has its settings and its keys.
"""

import os
import subprocess
import sys
import termios

FIRST = "/dev/pts/0"


def main():
    ends = os.openpty()
    os.symlink(FIRST, "tty")
    subprocess.run(["pairtty", "serial", "--detach", "-n", "s", sys.argv[1]], check=True, capture_output=True)
    # The number is free once the session has noticed.
    while True:
        for end in ends:
            os.close(end)
        master, slave = ends = os.openpty()
        if os.ttyname(slave) == FIRST:
            break
    os.write(master, b"the person's\n")
    sys.stdin.read()
    assert termios.tcgetattr(slave)[3] & termios.ICANON
    assert os.read(slave, 100) == b"the person's\n"


main()
