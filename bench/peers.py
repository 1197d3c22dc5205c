"""prof beside perf and gperftools, on the same programs in the same run."""
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import (WORKLOADS, Bench, Cost, User, file_size, in_turns, mebibytes, seconds, table,
                   times, watch)

PERF_REPORT = ("perf", "report", "-i", "perf.data", "--stdio")
ROOT_FRAME = re.compile(r"\b(_start|__libc_start_main\w*|__libc_start_call_main|_dl_start\w*)\b")


@dataclass(frozen=True)
class Tool:
    name: str
    record: tuple[str, ...]
    report: tuple[str, ...] = ()
    files: str = "none"


def perf(name: str, *options: str) -> Tool:
    return Tool(name, ("perf", "record", "-o", "perf.data", "--no-bpf-event", "-F", "999",
                       *options, "--"),
                (*PERF_REPORT, "--no-inline"), "perf.data*")


BARE = Tool("no profiler", ())
PROF = Tool("prof", ("prof", "record", "--"), ("prof", "report", "-g", "--no-inline"), "prof.data*")
PERF = perf("perf", "-z", "--call-graph", "dwarf,32000")
GPERFTOOLS = Tool("gperftools", ("env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=gperf.data",
                                 "CPUPROFILE_FREQUENCY=999"), files="gperf.data*")
PERF_DWARF = perf("perf `--call-graph dwarf`", "--call-graph", "dwarf")
OTHERS = (PERF_DWARF, perf("perf `-g`", "-g"), GPERFTOOLS)

Entrant = tuple[Tool, User]


@dataclass(frozen=True)
class Run:
    recorder: Cost
    target: Cost
    report: Cost
    file_bytes: int


def entrants(bench: Bench) -> list[Entrant]:
    return [(BARE, bench.own), *((PROF, user) for user in bench.users + bench.release),
            *((tool, bench.own) for tool in (PERF, *OTHERS))]


def label(entrant: Entrant) -> str:
    tool, user = entrant
    return f"{tool.name}, {user.name}" if tool is PROF else tool.name


def recording(entrant: Entrant) -> Path:
    """gperftools writes a file for each process, of which the largest is the one of interest."""
    tool, user = entrant
    return max(user.folder.glob(tool.files), key=lambda path: path.stat().st_size)


def pprof(entrant: Entrant, workload: str, *options: str) -> tuple[str, ...]:
    program = (entrant[1].run("g++", "-print-prog-name=cc1plus").strip() if workload == "g++"
               else str(shutil.which(workload)))
    return ("google-pprof", *options, program, recording(entrant).name)


def run_once(entrant: Entrant, workload: str) -> Run:
    tool, user = entrant
    user.remove(tool.files)
    timed = ["timed", "target"]
    launch = [*timed, *tool.record] if tool is GPERFTOOLS else [*tool.record, *timed]
    recorder = user.cost(*launch, *WORKLOADS[workload])
    target = Cost.read(user.folder / "target")
    if tool is BARE:
        return Run(recorder, target, recorder, 0)
    report = user.cost(*(tool.report or pprof(entrant, workload, "--text", "--cum")))
    return Run(recorder, target, report, recording(entrant).stat().st_size)


def count_stacks(entrant: Entrant, workload: str) -> tuple[int, int]:
    """The samples in the entrant's last recording, and how many of them reach the root."""
    tool, user = entrant
    if tool is PROF:
        report = user.report()
        return report["samples"], report["samples"] - report["stacks"]["cut"]
    if tool is GPERFTOOLS:
        lines = user.run(*pprof(entrant, workload, "--collapsed")).splitlines()
        stacks = [(line, int(line.split()[-1])) for line in lines]
    else:
        text = user.run("perf", "script", "-i", "perf.data", "--no-inline", "--max-stack=1024",
                        "-F", "tid,ip,sym")
        stacks = [(stack, 1) for stack in text.split("\n\n") if stack.strip()]
    return sum(n for _, n in stacks), sum(n for stack, n in stacks if ROOT_FRAME.search(stack))


def rivals(bench: Bench) -> dict[str, tuple[Entrant, Entrant]]:
    """Whose figures are divided by whose."""
    pairs = {f"perf ÷ prof, {user.name}": ((PERF, bench.own), (PROF, user)) for user in bench.users}
    return pairs | {"release ÷ prof": ((PROF, user), (PROF, bench.own)) for user in bench.release}


def ratios(theirs: list[Run], ours: list[Run], title: str) -> list[str]:
    figures: list[Callable[[Run], float]] = [
        lambda run: run.recorder.own_cpu, lambda run: run.file_bytes,
        lambda run: run.report.cpu, lambda run: run.report.peak_bytes]
    pairs = list(zip(theirs, ours))
    found = [median(figure(a) / figure(b) for a, b in pairs) for figure in figures]
    return [f"**{title}**", "", "", "", *(f"**{times(m)}**" for m in found)]


def compare(bench: Bench, workload: str, runs: int) -> str:
    stacks: dict[Entrant, tuple[int, int]] = {}

    def measure(entrant: Entrant) -> Run:
        run = run_once(entrant, workload)
        if entrant[0] is not BARE and entrant not in stacks:
            stacks[entrant] = count_stacks(entrant, workload)
        return run

    results = in_turns(runs, entrants(bench), measure)
    rows = []
    for entrant, done in results.items():
        walls = [run.target.wall for run in done]
        row = [label(entrant), f"{median(walls):.2f} s ({min(walls):.2f}–{max(walls):.2f})"]
        if entrant in stacks:
            samples, rooted = stacks[entrant]
            report = Cost.median(run.report for run in done)
            recorder = seconds(median(run.recorder.own_cpu for run in done))
            row += [f"{samples:,}", f"{rooted / samples:.1%}",
                    "in the target" if entrant[0] is GPERFTOOLS else recorder,
                    file_size(median(run.file_bytes for run in done)),
                    seconds(report.cpu), mebibytes(report.peak_bytes)]
        rows.append(row + [""] * (8 - len(row)))
    return table([f"{workload}, {runs} runs", "Target's time (range)", "Samples", "Reach the root",
                  "Recorder's CPU", "File", "Report's CPU", "Report's memory"],
                 rows + [ratios(results[theirs], results[ours], title)
                         for title, (theirs, ours) in rivals(bench).items()])


def sqlite(bench: Bench) -> str:
    return compare(bench, "sqlite3", bench.runs)


def compiler(bench: Bench) -> str:
    return compare(bench, "g++", bench.few_runs)


def overhead(bench: Bench) -> str:
    """A whole program's time varies by more than a profiler adds, so `spin` measures that."""
    def start_up(entrant: Entrant) -> float:
        tool, user = entrant
        user.remove(tool.files)
        return user.cost(*tool.record, "true").wall

    def taken(entrant: Entrant) -> float:
        tool, user = entrant
        user.remove(tool.files)
        return float(user.run(*tool.record, "spin", "1", "400"))

    walls = in_turns(2 * bench.runs + 1, entrants(bench), start_up)
    shares = in_turns(bench.runs + 2, entrants(bench), taken)
    rows = [[label(entrant), seconds(median(walls[entrant])), f"{median(shares[entrant]):.2f}%"]
            for entrant in walls]
    for title, (theirs, ours) in rivals(bench).items():
        ratio = median(a / b for a, b in zip(walls[theirs], walls[ours]))
        rows.append([f"**{title}**", f"**{times(ratio)}**", ""])
    return table(["", "Recording `true`, wall", "Taken from a busy thread"], rows)


def session_cpu(session: int) -> float:
    """The CPU seconds so far of a session's processes, and of those that they have reaped."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == session:
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def cpu_within(user: User, command: list[str], patience: float) -> tuple[float, str]:
    """The command's CPU seconds with its helpers', and why it gave no answer, if it gave none."""
    process = user.start(["timed", "cost", *command], start_new_session=True)

    def look() -> float:
        used = session_cpu(process.pid)
        if used >= patience:
            os.killpg(process.pid, signal.SIGKILL)
        return used

    try:
        used = max(watch(process, look, 0.1), default=0)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    if used >= patience:
        return used, "stopped"
    if process.returncode:
        return used, f"failed with status {process.returncode}"
    return max(used, Cost.read(user.folder / "cost").cpu), ""


def inline_row(bench: Bench, name: str, command: list[str], perf_runs: int) -> list[str]:
    user = bench.own
    for tool in PROF, PERF:
        user.run(*tool.record, *command)
    user.remove(".cache/prof/frames-*")
    first = user.cost("prof", "report", "-g").cpu
    ours, plain, theirs = [], [], []
    for turn in range(bench.runs):
        ours.append(user.cost("prof", "report", "-g").cpu)
        plain.append(user.cost(*PROF.report).cpu)
        if turn < perf_runs:
            theirs.append(cpu_within(user, [*PERF_REPORT, "--inline"], bench.patience))
    cpu = median(used for used, _ in theirs)
    fate = max(fate for _, fate in theirs)
    return [name, seconds(first), seconds(median(ours)),
            times(median(a / b for a, b in zip(ours, plain))),
            f"{fate} after {seconds(cpu)}" if fate else seconds(cpu),
            ("over " if fate else "") + times(cpu / median(ours))]


INLINE_TITLES = ["Report with inline frames, CPU", "prof, first", "prof, later",
                 "÷ `--no-inline`", "perf", "perf ÷ prof"]


def inline(bench: Bench) -> str:
    bench.own.run("g++", "-O2", "-g", "inlined.cpp", "-o", "inlined")
    return table(INLINE_TITLES, [inline_row(bench, "inlined.cpp", ["./inlined"], bench.runs)])


def inline_compiler(bench: Bench) -> str:
    return table(INLINE_TITLES, [inline_row(bench, "g++", WORKLOADS["g++"], 1)])


def version() -> str:
    return subprocess.check_output(["perf", "--version"], text=True).strip().replace("version ", "")
