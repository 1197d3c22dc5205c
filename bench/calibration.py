"""How far each tool's shares are from the truth, on programs whose profile is known."""
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from peers import PERF, PROF, Entrant, label

from bench import Bench, User, in_turns, table

KNOWN = "tests/workloads/known"
MAKEFILE = """\
objects := $(addsuffix .o,$(shell seq 100))
all: $(objects)
$(objects): %.o:
\techo 'int f$*(int x) { return x * $*; }' | gcc -time=times -O2 -xc -c - -o $@
"""

Shares = dict[str, float]


@dataclass(frozen=True)
class Share:
    percent: float
    margin: float | None


@dataclass(frozen=True)
class Case:
    title: str
    commands: Sequence[Sequence[str]]  # the runs take them in turn
    truth: Callable[[User, str], Shares]  # from what the program printed or wrote
    among_parts: bool = False  # the truth leaves out all else that the program does
    programs: bool = False  # the parts are programs, not functions


def fixed(**shares: float) -> Callable[[User, str], Shares]:
    return lambda user, printed: shares


def printed_shares(user: User, printed: str) -> Shares:
    return {name: float(share) for name, share in map(str.split, printed.splitlines())}


def printed_compute(user: User, printed: str) -> Shares:
    return {"compute": float(printed)}


def compiler_times(user: User, printed: str) -> Shares:
    """gcc -time has each program's user and system time from wait4()."""
    cpu = {"cc1": 0.0, "as": 0.0}
    for line in (user.folder / "times").read_text().splitlines():
        in_user, in_system, program, *_ = line.split()
        cpu[program] += float(in_user) + float(in_system)
    user.remove("times")
    return {program: 100 * time / sum(cpu.values()) for program, time in cpu.items()}


CALLERS = fixed(once=25, twice=25, dispatch=25)
REQUEST = fixed(parse=37.5, reply=12.5, housekeeping=50)
LOOP_LENGTHS = ("1001001", "50000", "500000", "1000000", "2000000", "100000", "960000", "1050000")
CASES = {
    "example": Case("`ex.c`, -O0 to -O3", [[f"ex-O{level}"] for level in "2013"],
                    fixed(krava_g=20)),
    "tail-calls": Case("Tail calls, gcc and clang", [["tail_calls"], ["tail_calls-clang"]],
                       CALLERS),
    "rounds": Case("Loops of 50 µs to 2 ms", [["rounds", ns] for ns in LOOP_LENGTHS],
                   fixed(fifth=20)),
    "crowded": Case("Long loops on a crowded CPU",
                    [["crowded_loop", ns] for ns in ("1000000", "930000", "1070000", "1130000")],
                    printed_shares),
    "steering": Case("Loops of 0.1 ms, with system calls or deep stacks",
                     [["regular_loop", size, "20000", shape]
                      for size in ("3000", "4100", "5200", "6300", "7400")
                      for shape in ("kernel", "deep")], printed_compute),
    "requests": Case("Threads of 0.4 and 1.2 ms", [["requests", "400"], ["requests", "1200"]],
                     REQUEST, among_parts=True),
    "system-calls": Case("Mostly system calls", [["system_calls"]], printed_compute),
    "sqlite": Case("SQLite", [["database"]], printed_shares),
    "make": Case("`make -j4` of 100 files", [["make", "-sBj4", "-f", "small.mk"]], compiler_times,
                 among_parts=True, programs=True),
}


def build(user: User) -> None:
    for name in ("tail_calls", "rounds", "requests", "system_calls"):
        user.compile(f"{KNOWN}/{name}.c", "-g")
    user.compile(f"{KNOWN}/tail_calls.c", compiler="clang", name="tail_calls-clang")
    for level in "0123":
        user.compile("examples/ex.c", f"-O{level}", name=f"ex-O{level}")
    user.compile("tests/workloads/regular_loop.c", "-g")
    user.compile("bench/workloads/crowded_loop.c")
    user.compile("bench/workloads/database.c", "-lsqlite3")
    (user.folder / "small.mk").write_text(MAKEFILE)


def shares_by_prof(user: User, case: Case, parts: Sequence[str]) -> dict[str, Share]:
    if case.programs:
        rows = json.loads(user.run("prof", "report", "--json", "-s", "comm"))["rows"]
        return {row["comm"]: Share(row["self"], None) for row in rows}
    patterns = [f"--parent={part}" for part in parts]
    rows = json.loads(user.run("prof", "report", "--json", "--no-inline", *patterns))["parents"]
    return {row["parent"]: Share(row["total"], row["margin"]) for row in rows}


def shares_by_perf(user: User, case: Case, parts: Sequence[str]) -> dict[str, Share]:
    """perf gives no margin, so it gets the one that its number of samples implies."""
    if case.programs:
        samples = user.run("perf", "script", "-i", "perf.data", "-F", "comm").splitlines()
    else:
        samples = user.run("perf", "script", "-i", "perf.data", "--no-inline", "-F",
                           "ip,sym").strip().split("\n\n")
    hits = Counter(name for sample in samples for name in set(re.findall(r"\w+", sample)))
    padded = len(samples) + 4

    def margin(count: int) -> float:
        share = (count + 2) / padded
        return 196 * math.sqrt(share * (1 - share) / padded)

    return {part: Share(100 * hits[part] / len(samples),
                        None if case.programs else margin(hits[part])) for part in parts}


@dataclass
class Score:
    errors: list[float] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)

    def add(self, case: Case, truth: Shares, found: dict[str, Share]) -> None:
        shares = {part: found.get(part, Share(0, None if case.programs else 0)) for part in truth}
        whole = sum(share.percent for share in shares.values())
        scale = 100 / whole if case.among_parts and whole else 1
        for part, share in shares.items():
            self.errors.append(abs(scale * share.percent - truth[part]))
            if share.margin is not None:
                self.margins.append(scale * share.margin)

    def __str__(self) -> str:
        worst = f"{max(self.errors):.1f}"
        if not self.margins:
            return worst
        inside = sum(error <= margin for error, margin in zip(self.errors, self.margins))
        return f"{worst}; {inside / len(self.margins):.0%} in ±{max(self.margins):.1f}"


def score(entrants: Sequence[Entrant], case: Case, runs: int) -> list[Score]:
    scores = {entrant: Score() for entrant in entrants}
    for run in range(runs):
        for tool, user in entrants:
            user.remove(tool.files)
            printed = user.run(*tool.record, *case.commands[run % len(case.commands)])
            truth = case.truth(user, printed)
            read = shares_by_prof if tool is PROF else shares_by_perf
            scores[tool, user].add(case, truth, read(user, case, list(truth)))
    return list(scores.values())


def shares(bench: Bench) -> str:
    for user in bench.users:
        build(user)
    entrants = [*((PROF, user) for user in bench.users), (PERF, bench.own)]
    runs = 2 * bench.runs
    return table([f"{runs} runs: worst error in points; how often in the margin, and the widest",
                  *map(label, entrants)],
                 [[case.title, *map(str, score(entrants, case, runs))] for case in CASES.values()])


def false_alarms(bench: Bench) -> str:
    """What `prof diff` says of two recordings of one unchanged program."""
    programs = {"SQLite": ["database"], "Threads of 0.4 ms": ["requests", "400"],
                "Mostly system calls": ["system_calls"],
                "g++": ["g++", "-O2", "-c", "templates.cpp"]}
    for user in bench.users:
        build(user)

    def changed(key: tuple[str, User]) -> tuple[int, int]:
        program, user = key
        for _ in range(2):
            user.run(*PROF.record, *programs[program])
        rows = json.loads(user.run("prof", "diff", "--json", "--percent-limit=0"))["rows"]
        return sum(row["changed"] for row in rows), len(rows)

    results = in_turns(bench.runs, [(name, user) for name in programs for user in bench.users],
                       changed)
    return table([f"{bench.runs} pairs: functions called changed",
                  *(label((PROF, user)) for user in bench.users)],
                 [[name, *("{:,} of {:,}".format(*map(sum, zip(*results[name, user])))
                           for user in bench.users)] for name in programs])
