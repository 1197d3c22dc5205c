#!/usr/bin/python3
"""The cost of prof_read() beside a bare read() of the same group, and beside PAPI_read()."""
import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Optional

ROOT = Path(__file__).resolve().parents[1]
GOAL = 1.1
GROUPS = [
    ["page-faults"],
    ["task-clock", "page-faults", "minor-faults", "major-faults"],
]


@dataclass
class Row:
    """Medians over the rounds. The ratio is the median of each round's own."""
    events: str
    bare_ns: float
    prof_ns: float
    ratio: float
    papi_ns: Optional[float]
    papi_absent: Optional[str]


def compile_timer(build: Path, program: Path) -> None:
    command = ["cc", "-O2", f"-I{ROOT / 'libprof'}", str(ROOT / "bench" / "library.c"),
               f"-L{build}", f"-Wl,-rpath,{build}", "-lprof", "-o", str(program)]
    if subprocess.run([*command, "-DWITH_PAPI", "-lpapi"], capture_output=True).returncode:
        subprocess.run(command, check=True)


def time_group(program: Path, events: list[str], rounds: int) -> Row:
    result = subprocess.run([str(program), str(rounds), *events], capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr.strip())
    bare, prof, papi = zip(*(map(float, line.split()) for line in result.stdout.splitlines()))
    return Row(",".join(events), median(bare), median(prof),
               median(ours / theirs for ours, theirs in zip(prof, bare)),
               median(papi) or None, None if any(papi) else result.stderr.strip())


def measure(build: Path, rounds: int = 500, groups: Optional[list[list[str]]] = None) -> list[Row]:
    """Times the shared library in `build`, with 1,000 reads each way in a round."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "library"
        compile_timer(build.resolve(), program)
        return [time_group(program, events, rounds) for events in groups or GROUPS]


def table(rows: list[Row]) -> str:
    lines = ["| Group | `read()` | `prof_read()` | Ratio | `PAPI_read()` |", "|---" * 5 + "|"]
    for row in rows:
        papi = f"{row.papi_ns:.0f} ns" if row.papi_ns else f"does not run: {row.papi_absent}"
        lines.append(f"| {row.events} | {row.bare_ns:.0f} ns | {row.prof_ns:.0f} ns "
                     f"| {row.ratio:.2f} | {papi} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="has libprof.so")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("-e", "--events", action="append", help="a group to time, as A,B,...")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        rows = measure(options.build, options.rounds,
                       [group.split(",") for group in options.events or []])
    except (RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"{parser.prog}: {error}")
    if options.json:
        print(json.dumps([asdict(row) for row in rows], indent=2))
    else:
        verdict = "met" if all(row.ratio <= GOAL for row in rows) else "missed"
        print(f"{table(rows)}\n\nThe goal, a ratio of {GOAL} at most, is {verdict}.")


if __name__ == "__main__":
    main()
