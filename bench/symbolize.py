#!/usr/bin/env python3
"""Times prof's symbolizer against llvm-symbolizer, on 10,000 addresses with inline frames."""
import argparse
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: float
    frames: float


@dataclass(frozen=True)
class Result:
    dwarf_bytes: int
    prof: Cost
    llvm: Cost


def dwarf_size(binary: Path) -> int:
    table = subprocess.check_output(["size", "-A", binary], text=True)
    return sum(int(size) for size in re.findall(r"^\.debug_\w+ +(\d+)", table, re.MULTILINE))


def generate(folder: Path, compiler: str, dwarf_bytes: int) -> Path:
    """Links one optimised C++ unit over and over, with its symbols made local."""
    unit, binary = folder / "unit.o", folder / "large"
    source = ROOT / "tests" / "workloads" / "inlined.cpp"
    subprocess.run([compiler, "-O2", "-g", "-c", source, "-o", folder / "first.o"], check=True)
    subprocess.run(["ld", "-r", "--force-group-allocation", folder / "first.o", "-o", unit],
                   check=True)
    names = subprocess.check_output(["nm", "--defined-only", "-gj", unit], text=True).split()
    subprocess.run(["objcopy", "--weaken", unit], check=True)
    subprocess.run(["objcopy", *(f"-L{name}" for name in names), unit], check=True)

    def link(copies: int) -> int:
        subprocess.run([compiler, "-fuse-ld=lld", folder / "first.o", *[unit] * copies,
                        "-o", binary], check=True)
        return dwarf_size(binary)

    alone = link(0)
    link(dwarf_bytes // (link(1) - alone) + 1)
    return binary


def seeded_addresses(binary: Path, count: int, seed: int = 1) -> list[int]:
    """Evenly over the bytes of all functions."""
    table = subprocess.check_output(["nm", "-S", "--defined-only", binary], text=True)
    functions = sorted({(int(start, 16), int(size, 16)) for start, size
                        in re.findall(r"^(\w{8,}) (\w{8,}) [tTwW] ", table, re.MULTILINE)})
    generator = random.Random(seed)
    chosen = generator.choices(functions, [size for _, size in functions], k=count)
    return [start + generator.randrange(size) for start, size in chosen]


def run_once(command: list[str], addresses: Path) -> Cost:
    with addresses.open() as given, tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=output,
                                   env={**os.environ, "DEBUGINFOD_URLS": ""})
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        frames = sum(line != b"\n" for line in output) // 2
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, frames)


def median_of(costs: list[Cost]) -> Cost:
    return Cost(*(statistics.median(column) for column in zip(*map(astuple, costs))))


def measure(build: Path, binary: Path | None = None, runs: int = 5, compiler: str = "g++",
            dwarf_bytes: int = 100 * MIB) -> Result:
    """Medians of paired runs, on `binary` or else on a generated one."""
    with tempfile.TemporaryDirectory() as name:
        binary = (binary or generate(Path(name), compiler, dwarf_bytes)).resolve()
        addresses = Path(name) / "addresses"
        addresses.write_text("".join(f"{at:#x}\n" for at in seeded_addresses(binary, 10000)))
        ours = [str(build / "name_addresses"), str(binary)]
        theirs = ["llvm-symbolizer", "--no-demangle", "--inlines", f"--obj={binary}"]
        pairs = [(run_once(ours, addresses), run_once(theirs, addresses)) for _ in range(runs)]
        return Result(dwarf_size(binary), median_of([pair[0] for pair in pairs]),
                      median_of([pair[1] for pair in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", type=Path, help="by default, one is generated")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="prof's build folder")
    parser.add_argument("--compiler", default="g++", help="for the generated binary")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    result = measure(options.build, options.binary, options.runs, options.compiler)
    print(f"10,000 addresses in {result.dwarf_bytes / MIB:.0f} MiB of DWARF")
    for tool, cost in ("prof", result.prof), ("llvm-symbolizer", result.llvm):
        print(f"{tool:16} {cost.wall:6.2f} s wall {cost.cpu:6.2f} s CPU "
              f"{cost.peak_bytes / MIB:6.0f} MiB {cost.frames:8,.0f} frames")


if __name__ == "__main__":
    main()
