"""Computes on each of two CPUs in turn, for 20 ms at a time."""
import os
import time

CPUS = sorted(os.sched_getaffinity(0))[:2]

for turn in range(50):
    os.sched_setaffinity(0, [CPUS[turn % len(CPUS)]])
    end = time.monotonic() + 0.02
    while time.monotonic() < end:
        pass
