#!/usr/bin/python3
"""What each counting engine costs the target for each thread, context switch and signal."""
import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EVENTS = "task-clock,page-faults"
OPERATIONS = {"threads": 1000, "switches": 40000, "signals": 4000}
ENGINES = ("off", "kernel", "births", "trace")
BARE = "without prof"

Costs = dict[str, dict[str, float]]


def counting(prof: Path, engine: str) -> list[str]:
    return [str(prof), "record", "-q", "-n", "-o", "/dev/null", "--counts", engine, "-e", EVENTS]


def works(prof: Path, engine: str) -> bool:
    """Only the kernel engine may be missing; any other failure is the benchmark's too."""
    run = subprocess.run([*counting(prof, engine), "true"], stderr=subprocess.PIPE, text=True)
    if run.returncode and "does not report" not in run.stderr:
        raise RuntimeError(run.stderr)
    return run.returncode == 0


def measure(prof: Path, runs: int = 7, release: Path | None = None) -> Costs:
    """Median microseconds by engine and operation, as the workload itself times them.

    The engines take turns, so that a change in the machine's load meets them all alike."""
    prefixes: dict[str, list[str]] = {BARE: []}
    prefixes.update({f"`--counts {name}`": counting(prof, name)
                     for name in ENGINES if works(prof, name)})
    if release:
        prefixes.update({f"release, `--counts {name}`": counting(release, name)
                         for name in ("off", "kernel") if works(release, name)})
        for name, program in ("`prof record`", prof), ("release, `prof record`", release):
            prefixes[name] = [str(program), "record", "-q", "-o", "/dev/null"]
    times: dict[tuple[str, str], list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        churn = f"{folder}/churn"
        subprocess.run(["cc", "-O2", "-pthread", ROOT / "tests/workloads/churn.c", "-o", churn],
                       check=True)
        for _ in range(runs):
            for operation, count in OPERATIONS.items():
                for name, prefix in prefixes.items():
                    printed = subprocess.check_output([*prefix, churn, operation, str(count)])
                    times.setdefault((name, operation), []).append(float(printed) / 1000)
    return {name: {operation: statistics.median(times[name, operation]) for operation in OPERATIONS}
            for name in prefixes}


def table(costs: Costs) -> str:
    lines = ["| µs for each | thread made and joined | context switch | signal |",
             "|---|---|---|---|"]
    for name, row in costs.items():
        lines.append(f"| {name} | " + " | ".join(f"{cost:.1f}" for cost in row.values()) + " |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prof", type=Path, default=ROOT / "build" / "prof")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    print(table(measure(arguments.prof.resolve(), arguments.runs)))


if __name__ == "__main__":
    main()
