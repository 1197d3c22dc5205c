"""Measures prof beside its peers, and prints the tables of docs/performance.md.

As root, it measures an ordinary user too. Nothing else should run meanwhile."""
import argparse
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import calibration
import engines
import growth
import library
import peers
import release_reports
import runtimes
import switching
import symbolize
import terminal
import versus
import waits
from bench import MEASURED, ROOT, Bench, mebibytes, seconds, table


def names(bench: Bench) -> str:
    result = symbolize.measure(bench.build, runs=bench.runs)
    return table([f"10,000 addresses in {mebibytes(result.dwarf_bytes)} of DWARF", "CPU", "Memory",
                  "Frames"],
                 [[tool, seconds(cost.cpu), mebibytes(cost.peak_bytes), f"{cost.frames:,.0f}"]
                  for tool, cost in (("prof", result.prof), ("llvm-symbolizer", result.llvm))])


SECTIONS: dict[str, Callable[[Bench], str]] = {
    "sqlite3": peers.sqlite,
    "g++": peers.compiler,
    "overhead": peers.overhead,
    "shares": calibration.shares,
    "false-alarms": calibration.false_alarms,
    "ping-pong": switching.ping_pong,
    "postgresql": switching.postgresql,
    "redis": switching.redis,
    "inline": peers.inline,
    "inline-g++": peers.inline_compiler,
    "runtimes": runtimes.overhead,
    "made-code": runtimes.memory,
    "replay": growth.replay,
    "losses": growth.losses,
    "memory": growth.memory,
    "reports": growth.reports,
    "release-reports": release_reports.compare,
    "page": growth.page,
    "view": terminal.view,
    "top": terminal.top,
    "wait-views": waits.views,
    "switches": waits.switches,
    "names": names,
    "engines": lambda bench: engines.table(engines.measure(
        bench.build / "prof", bench.runs, *(user.folder / "prof" for user in bench.release))),
    "versus": versus.calibration,
    "library": lambda bench: library.table(library.measure(bench.build)),
}


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, "
            f"Linux {platform.release()}, {peers.version()}, load {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"{', '.join(SECTIONS)} (all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="prof's build folder")
    parser.add_argument("--release", type=Path, metavar="BUILD",
                        help="the build folder of another prof, such as the last release, made "
                        "with -DBUILD_TESTING=ON; several sections measure it too")
    parser.add_argument("--runs", type=int, default=5,
                        help="of each measurement (5); the long ones get half as many")
    parser.add_argument("--patience", type=float, default=100, metavar="SECONDS",
                        help="the CPU time after which perf's inline report is stopped (100)")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    for program in MEASURED if options.release else ():
        if not (options.release / program).is_file():
            parser.error(f"{options.release} has no {program}; build it with -DBUILD_TESTING=ON")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    print(machine())
    failed = []
    with tempfile.TemporaryDirectory(prefix="prof-bench-") as folder:
        bench = Bench(Path(folder), options.build.resolve(), options.runs, options.patience,
                      options.release)
        for name in options.sections or SECTIONS:
            start = time.monotonic()
            try:
                text = SECTIONS[name](bench)
            except RuntimeError as error:
                text = str(error)
                failed.append(name)
            print(f"\n## {name} ({time.monotonic() - start:.0f} s)\n\n{text}", flush=True)
    if failed:
        sys.exit(f"bench/run: these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
