"""Stops one thread, given by its id, until stdin ends. It prints a line once the thread has stopped."""

import ctypes
import os
import sys

SEIZE, INTERRUPT = 0x4206, 0x4207
ALL_THREADS = 0x40000000

thread = int(sys.argv[1])
libc = ctypes.CDLL(None, use_errno=True)
for request in (SEIZE, INTERRUPT):
    if libc.ptrace(request, thread, None, None) != 0:
        sys.exit(f"ptrace: {os.strerror(ctypes.get_errno())}")
os.waitpid(thread, ALL_THREADS)
print(flush=True)
sys.stdin.read()
