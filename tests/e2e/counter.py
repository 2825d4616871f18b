"""The soak test's program. It prints numbered lines without end, and copies all its input to the file that it is given.

Each number is also in a sequence that no terminal knows, which tells the program's own bytes from a row that a notice
has painted again.
"""

import os
import select
import sys
import tty

FLOOD = 3000


def main() -> None:
    tty.setcbreak(0)
    count, tail = 0, b""
    with open(sys.argv[1], "wb", buffering=0) as got:
        while b"QUIT\n" not in tail:
            piece = os.read(0, 4096) if select.select([0], [], [], 0.02)[0] else b""
            got.write(piece)
            tail = tail[-8:] + piece
            more = FLOOD if b"!" in piece else 5
            sys.stdout.write("".join(f"\x1b]999;{n}\aline {n}\n" for n in range(count + 1, count + more + 1)))
            sys.stdout.flush()
            count += more
    print(f"last {count}")


main()
