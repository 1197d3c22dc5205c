"""How prof's time and memory grow: each is measured at one size, and at ten times that size."""
import os
import re
from dataclasses import astuple, dataclass
from pathlib import Path

from bench import (WORKLOADS, Bench, Cost, User, file_size, in_turns, mebibytes, medians, seconds,
                   table, times, watch)


def replay(bench: Bench) -> str:
    """The capture has 4,000 samples, so in the first row each is new, and then they repeat."""
    plan = [(2, 4_000), (2, 25_000), (2, 250_000), (26, 250_000), (256, 250_000)]
    users, repeats = [bench.own, *bench.release], 3
    for user in users:
        user.run("g++", "-E", "templates.cpp", "-o", "templates.ii")
    compiler = bench.own.run("g++", "-print-prog-name=cc1plus").strip()

    def measure(user: User) -> list[list[float]]:
        printed = user.run("replay", compiler, "-quiet", "-O2", "-fpreprocessed", "templates.ii",
                           given="".join(f"{rings} {count}\n" for rings, count in plan * repeats))
        return [[float(word) for word in line.split()] for line in printed.splitlines()]

    results = {user: [line for run in runs for line in run]
               for user, runs in in_turns(bench.few_runs, users, measure).items()}
    rows = []
    for at, (rings, samples) in enumerate(plan):
        cpu, frames, cut, heap = medians(results[bench.own][at::len(plan)])
        row = [str(rings), f"{samples:,}", f"{frames:.0f}", f"{1 - cut:.1%}", seconds(cpu),
               f"{round(samples / cpu, -3):,.0f}", mebibytes(heap)]
        for user in bench.release:
            old_cpu, _, _, old_heap = medians(results[user][at::len(plan)])
            row += [f"{round(samples / old_cpu, -3):,.0f}", mebibytes(old_heap),
                    f"**{times(old_cpu / cpu)}**"]
        rows.append(row)
    return table(["Rings", "Samples", "Mean frames", "Reach the root", "CPU", "Samples a second",
                  "Heap", *["Release's rate", "Its heap", "Speed-up"] * len(bench.release)], rows)


def losses(bench: Bench) -> str:
    user, cpus = bench.ordinary, len(os.sched_getaffinity(0))
    pages = str(512 * 1024 // os.sysconf("SC_PAGESIZE"))
    rows = []
    for name, options in ("9,999 Hz", ["-F", "9999"]), ("999 Hz, 512 KiB rings", ["-m", pages]):
        for duration, runs in (300, bench.runs), (3000, bench.few_runs):
            counts = []
            for _ in range(runs):
                user.run("prof", "record", *options, "spin", str(cpus), str(duration))
                report = user.report()
                counts.append((report["samples"], report["lost"], report["stacks"]["cut"]))
            samples, lost, cut = map(sum, zip(*counts))
            rows.append([name, f"{runs} × {duration / 1000:g} s", f"{samples:,}",
                         f"{lost:,} ({lost / (samples + lost):.2%})", f"{1 - cut / samples:.1%}"])
    return table(["All CPUs busy, ordinary user", "Runs", "Samples", "Lost", "Reach the root"],
                 rows)


@dataclass(frozen=True)
class Footprint:
    peak: int
    heap: int
    rings: int
    descriptors: int


def footprint(pid: int) -> Footprint:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    peak, heap = (int(status[key].split()[0]) * 1024 for key in ("VmHWM", "RssAnon"))
    maps = Path(f"/proc/{pid}/maps").read_text()
    rings = sum(int(end, 16) - int(start, 16) for start, end
                in re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.MULTILINE))
    return Footprint(peak, heap, rings, len(os.listdir(f"/proc/{pid}/fd")))


def watch_recorder(user: User, arguments: list[str]) -> list[str]:
    process = user.start(["prof", "record", *arguments])
    seen = watch(process, lambda: footprint(process.pid), 0.002)
    if process.returncode:
        raise RuntimeError(f"prof record {' '.join(arguments)} failed")
    most = Footprint(*(max(column) for column in zip(*map(astuple, seen))))
    return [f"{user.report()['samples']:,}", *map(mebibytes, (most.peak, most.heap, most.rings)),
            str(most.descriptors)]


def memory(bench: Bench) -> str:
    def processes(count: int) -> list[str]:
        return ["sh", "-c", f"for i in $(seq {count}); do /bin/true; done"]

    cases = {
        "g++": WORKLOADS["g++"],
        "a busy thread at 9,999 Hz, 1 s": ["-F", "9999", "spin", "1", "1000"],
        "the same, 10 s": ["-F", "9999", "spin", "1", "10000"],
        "500 processes, one after another": processes(500),
        "5,000 processes": processes(5000),
    }
    return table(["Recording", "Samples", "Resident", "Of that, heap", "Rings", "Descriptors"],
                 [[name if user is bench.own else user.name, *watch_recorder(user, words)]
                  for name, words in cases.items() for user in (bench.own, *bench.release)])


def reports(bench: Bench) -> str:
    user = bench.own
    stacks = 20_000
    cases = [(samples, 8, options) for options in ("", "-g") for samples in (10**6, 10**7)]
    cases += [(10 * threads, threads, options) for options in ("", "-T", "-s tid,sym --no-children")
              for threads in (10**4, 10**5)]
    for samples, threads in {case[:2] for case in cases}:
        with (user.folder / f"{samples}-{threads}.data").open("wb") as file:
            user.run("make_up", str(samples), str(threads), str(stacks), stdout=file)

    def measure(case: tuple[int, int, str]) -> Cost:
        samples, threads, options = case
        return user.cost("prof", "report", "-i", f"{samples}-{threads}.data", *options.split())

    rows = []
    for (samples, threads, options), costs in in_turns(bench.few_runs, cases, measure).items():
        cost = Cost.median(costs)
        rows.append([f"`{f'report {options}'.strip()}`", f"{samples:,}", f"{threads:,}",
                     seconds(cost.wall), mebibytes(cost.peak_bytes)])
    return table([f"On {stacks:,} stacks of 20 frames", "Samples", "Threads", "Wall", "Memory"],
                 rows)


def page(bench: Bench) -> str:
    """A page opens in the time that Chromium needs to draw it, beyond that for an empty one."""
    user = bench.own
    (user.folder / "empty.html").write_text("")
    browser = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               *(["--no-sandbox"] if os.geteuid() == 0 else []), "--screenshot"]
    commands = [("prof", "report", "-g"), ("prof", "flamegraph", "-o", "page.html"),
                *((*browser, (user.folder / name).as_uri())
                  for name in ("page.html", "empty.html"))]
    rows = []
    for threads in 8, 100_000:
        with (user.folder / "prof.data").open("wb") as file:
            user.run("make_up", str(10**7), str(threads), "20000", stdout=file)
        costs = in_turns(bench.few_runs, commands, lambda command: user.cost(*command))
        report, made, opened, empty = map(Cost.median, costs.values())
        rows.append([f"{threads:,}", f"{seconds(made.cpu)} ({times(made.cpu / report.cpu)})",
                     f"{mebibytes(made.peak_bytes)} ({times(made.peak_bytes / report.peak_bytes)})",
                     file_size((user.folder / "page.html").stat().st_size),
                     seconds(opened.wall - empty.wall)])
    return table(["Viewer of 10,000,000 samples: threads", "CPU (÷ `report -g`)", "Memory", "Page",
                  "Opens in"], rows)
