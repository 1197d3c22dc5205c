"""What a profiler takes from programs that switch often: two processes in turn, and servers."""
import glob
import re
import resource
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from peers import BARE, PERF, PERF_DWARF, PROF, Entrant, label, perf

from bench import NOBODY, Bench, Cost, in_turns, table

LOOPBACK = "127.0.0.1"
CLIENTS = "4"
# What the kernel's timer alone costs: no sampler of a process can take less.
FLOOR = perf("perf, with no stacks")


def entrants(bench: Bench) -> list[Entrant]:
    return [(BARE, bench.own), *((PROF, user) for user in bench.users), (PERF, bench.own),
            (PERF_DWARF, bench.own), (FLOOR, bench.own)]


def ping_pong(bench: Bench) -> str:
    for user in bench.users:
        user.compile("tests/workloads/known/ping_pong.c")

    def turn(entrant: Entrant) -> tuple[float, float]:
        tool, user = entrant
        user.remove(tool.files)
        wall = float(user.run(*tool.record, "timed", "target", "ping_pong"))
        return wall, Cost.read(user.folder / "target").cpu

    results = in_turns(bench.runs + 2, entrants(bench), turn)
    bare = results[BARE, bench.own]
    return table(["ping_pong.c", "A turn", "Against no profiler", "Its CPU time, likewise"],
                 [[label(entrant), f"{median(wall for wall, _ in turns):.1f} µs",
                   *(f"{median(a[i] / b[i] for a, b in zip(turns, bare)):.2f}" for i in (0, 1))]
                  for entrant, turns in results.items()])


@dataclass(frozen=True)
class Server:
    command: Sequence[str]
    is_ready: Sequence[str]
    load: Callable[[], tuple[float, float]]  # gives the requests, and their number a second


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return str(probe.getsockname()[1])


@contextmanager
def serving(entrant: Entrant, server: Server) -> Iterator[None]:
    tool, user = entrant
    user.remove(tool.files)
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    # PostgreSQL refuses to run as root.
    command = [*tool.record, *(as_nobody if user.name == "root" else []), *server.command]
    process = user.start(command)
    try:
        deadline = time.monotonic() + 30
        while user.start(server.is_ready).wait():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{' '.join(command)} did not start")
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(bench: Bench, title: str, server: Server) -> str:
    def measure(entrant: Entrant) -> tuple[float, float]:
        before = cpu_of_children()
        with serving(entrant, server):
            requests, rate = server.load()
        return rate, (cpu_of_children() - before) / requests

    results = in_turns(bench.runs, entrants(bench), measure)
    bare = results[BARE, bench.own]
    return table([title, "Requests a second", "Lost", "CPU for each, with client and profiler"],
                 [[label(entrant), f"{median(rate for rate, _ in runs):,.0f}",
                   f"{median(1 - a[0] / b[0] for a, b in zip(runs, bare)):.0%}",
                   f"{median(cpu for _, cpu in runs) * 1e6:.1f} µs"]
                  for entrant, runs in results.items()])


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if not found:
        raise RuntimeError(f"no {pattern!r} in:\n{text}")
    return float(found[1])


def postgresql(bench: Bench) -> str:
    programs = max(glob.glob("/usr/lib/postgresql/*/bin"), default=None)
    if not programs:
        raise RuntimeError("postgresql is not installed")
    owner, port = bench.ordinary, free_port()
    data = str(owner.folder / "postgres")
    owner.run(f"{programs}/initdb", "--no-sync", "--auth=trust", "--username=bench", data)
    address = ["-h", LOOPBACK, "-p", port, "-U", "bench"]

    def load() -> tuple[float, float]:
        text = owner.run(f"{programs}/pgbench", *address, "--select-only", "--no-vacuum",
                         "--client", CLIENTS, "--time=3", "postgres")
        return number(r"actually processed: (\d+)", text), number(r"tps = ([\d.]+)", text)

    server = Server([f"{programs}/postgres", "-D", data, "-h", LOOPBACK, "-p", port, "-Fk", ""],
                    [f"{programs}/pg_isready", *address, "-d", "postgres"], load)
    with serving((BARE, owner), server):
        owner.run(f"{programs}/pgbench", *address, "--initialize", "postgres")
    return compare(bench, f"pgbench, {CLIENTS} clients that select", server)


def redis(bench: Bench) -> str:
    requests, port = 100_000, free_port()
    address = ["-h", LOOPBACK, "-p", port]

    def load() -> tuple[float, float]:
        text = bench.ordinary.run("redis-benchmark", *address, "-c", CLIENTS, "-n", str(requests),
                                  "-t", "set", "--csv")
        return requests, number(r'"SET","([\d.]+)"', text)

    server = Server(["redis-server", "--bind", LOOPBACK, "--port", port, "--save", ""],
                    ["redis-cli", *address, "ping"], load)
    return compare(bench, f"redis-benchmark, {CLIENTS} clients", server)
