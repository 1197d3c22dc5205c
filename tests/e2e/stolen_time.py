"""A plugin for the tests that run alone because they need the CPUs. A VM's host can take those away
all the same, so one that fails while the kernel counts stolen time is run again, and that is told.
"""
import os
import time
from pathlib import Path

from _pytest.runner import runtestprotocol

ATTEMPTS = 3
MOST_STOLEN = 0.05  # of one CPU


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def pytest_runtest_protocol(item, nextitem):
    for attempt in range(1, ATTEMPTS + 1):
        start, before = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        stolen = (stolen_seconds() - before) / (time.monotonic() - start)
        if attempt == ATTEMPTS or stolen <= MOST_STOLEN or not any(r.failed for r in reports):
            break
        with open(Path(item.config.getoption("build")) / "notes.txt", "a") as notes:
            notes.write(f"{item.nodeid}: run again, since the host took {stolen:.0%} of a CPU\n")
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    return True
