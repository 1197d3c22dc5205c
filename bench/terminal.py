"""`prof view` and `prof top` on a pseudo-terminal: how soon they answer, and what they cost."""
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from bench import Bench, Cost, User, in_turns, mebibytes, medians, seconds, table

TOPS = ("prof top", "perf top -g", "perf top -F 999 --call-graph dwarf")
KEYS = {"Down": "j", "Page down": " ", "Call tree": "2", "Callers": "3", "Flame graph": "4",
        "Threads": "5", "Down to a thread": "j", "Choose it": "\r", "Back": "\x7f",
        "Functions": "1", "Search": "/f", "End the search": "\r", "Roll up": "p",
        "All again": "u", "A tenth of the time": "]", "All the time": "u",
        "Weigh by elapsed time": "w"}


@contextmanager
def on_terminal(user: User, command: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Its process id, and the other end of its terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    options: dict[str, Any] = {**user.options,
                               "env": {**user.options["env"], "TERM": "xterm-256color"}}
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs,
                          stderr=theirs, **options) as process:
        os.close(theirs)
        try:
            yield process.pid, ours
        finally:
            process.terminate()
            os.close(ours)


def last_output(terminal: int, patience: float, silence: float) -> float:
    """When it last wrote before a silence. A screen is written at once."""
    last = time.monotonic()
    while select.select([terminal], [], [], patience)[0]:
        os.read(terminal, 1 << 16)
        last, patience = time.monotonic(), silence
    return last


def await_text(terminal: int, text: bytes) -> float:
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1 << 16)
    return time.monotonic()


def family_cost(pid: int) -> tuple[float, int]:
    """The CPU seconds and the heap of a process and its children."""
    cpu_clock = ~pid << 3 | 2  # as clock_getcpuclockid() gives it; it keeps threads that have ended
    cpu, heap = time.clock_gettime(cpu_clock), 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in (task / "children").read_text().split():
            its_cpu, its_heap = family_cost(int(child))
            cpu, heap = cpu + its_cpu, heap + its_heap
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    return cpu, heap + int(status["RssAnon"].split()[0]) * 1024


def session(user: User, path: str) -> list[tuple[float, float]]:
    """The wall and CPU seconds up to the first screen, and of each key."""
    start = time.monotonic()
    with on_terminal(user, ["prof", "view", path]) as (pid, terminal):
        costs = [(await_text(terminal, b"quit") - start, family_cost(pid)[0])]
        for key in KEYS.values():
            last_output(terminal, 0.2, 0.2)
            cpu, start = family_cost(pid)[0], time.monotonic()
            os.write(terminal, key.encode())
            # A weighting first says that it is at work, even if it has been loaded ahead.
            end = await_text(terminal, b"moment") if key == "w" else last_output(terminal, 10, 0.1)
            costs.append((end - start, family_cost(pid)[0] - cpu))
    return costs


def view(bench: Bench) -> str:
    user = bench.own
    with (user.folder / "million.data").open("wb") as file:
        user.run("make_up", str(10**6), "8", "20000", stdout=file)
    rounds = [(user.cost("prof", "report", "-g", "-i", "million.data"),
               session(user, "million.data")) for _ in range(bench.runs)]
    report = Cost.median(cost for cost, _ in rounds)
    steps = zip(*(costs for _, costs in rounds))
    return table(["A million samples, 20,000 stacks of 20 frames, 8 threads", "Wall", "CPU"],
                 [["`prof report -g`", seconds(report.wall), seconds(report.cpu)],
                  *([name, *map(seconds, medians(costs))]
                    for name, costs in zip(["First screen of `prof view`", *KEYS], steps))])


def top(bench: Bench, tools: Sequence[str] = TOPS, warm_up: float = 11, span: float = 10) -> str:
    """Each tool is measured once it has filled its window."""
    user = bench.own
    query = (user.folder / "query.sql").read_text()
    (user.folder / "endless.sql").write_text(f".open :memory:\n{query}\n" * 1000)

    def measure(tool: str) -> tuple[float, int]:
        with user.start(["sqlite3", ":memory:", ".read endless.sql"]) as target:
            try:
                with on_terminal(user, [*tool.split(), "-p", str(target.pid)]) as (pid, terminal):
                    costs = []
                    for wait in warm_up, span:
                        end = time.monotonic() + wait
                        while time.monotonic() < end:
                            last_output(terminal, 0.05, 0)
                        costs.append(family_cost(pid))
            finally:
                target.kill()
        return (costs[1][0] - costs[0][0]) / span, costs[1][1]

    return table(["Live on sqlite3, one busy thread", "Of a CPU", "Heap"],
                 [[f"`{tool}`", f"{median(cpu for cpu, _ in costs):.1%}",
                   mebibytes(median(heap for _, heap in costs))]
                  for tool, costs in in_turns(bench.few_runs, tools, measure).items()])
