"""Workloads whose threads store to one variable a known number of times, which a breakpoint event
counts exactly."""
import contextlib
import resource
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import symbol_address


class Workload:
    def __init__(self, compiled, source, *flags):
        self.path = compiled(source, "-O1", "-no-pie", "-pthread", *flags)
        self.event = f"mem:{symbol_address(self.path, 'watched'):#x}/8:w:u"

    def rows(self, report, status="exact"):
        """The sorted (tid, count) of every thread, all of which must have `status`."""
        counts = [(thread["tid"], thread["counts"][self.event]) for thread in report["threads"]]
        assert {count["status"] for _, count in counts} == {status}
        return sorted((tid, count["value"]) for tid, count in counts)

    def assert_exact(self, report, printed, idle_threads=False):
        """With `idle_threads`, there may be more threads, which have counted 0."""
        expected = promised(printed)
        assert expected
        assert [row for row in self.rows(report) if row[1] or not idle_threads] == expected
        self.assert_total(report, printed)

    def assert_true(self, report, printed):
        """Each row is exact and right, or a lower bound. Returns the tids of the exact ones."""
        expected = dict(promised(printed))
        counts = [(thread["tid"], thread["counts"][self.event]) for thread in report["threads"]]
        assert expected and len(dict(counts)) == len(counts) and set(dict(counts)) >= set(expected)
        for tid, count in counts:
            assert (count["value"] == expected.get(tid, 0) if count["status"] == "exact" else
                    count["status"] == "incomplete" and count["value"] <= expected.get(tid, 0))
        self.assert_total(report, printed)
        rest = report.get("remainder", {}).get(self.event, {"value": 0})["value"]
        assert sum(count["value"] for _, count in counts) + rest == sum(expected.values())
        return {tid for tid, count in counts if count["status"] == "exact"}

    def assert_counted(self, report, printed, engine, idle_threads=False):
        """As well as the engine promises. Where `births` has missed nothing, it says so."""
        if "births" in engine and self.event in report.get("remainder", {}):
            self.assert_true(report, printed)
        else:
            self.assert_exact(report, printed, idle_threads)

    def assert_total(self, report, printed):
        total = report["totals"][self.event]
        assert (total["value"], total["status"]) == (sum(n for _, n in promised(printed)), "exact")

    def running(self, prof, *arguments):
        return running(prof, self.path, *arguments)


@contextlib.contextmanager
def running(prof, *command):
    """Starts it as prof's user, and waits until it is ready."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, **prof.options) as process:
        try:
            until_ready(process)
            yield process
        finally:
            process.kill()


def limit_descriptors(limit):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))


def promised(printed):
    return sorted(tuple(map(int, line.split())) for line in printed.splitlines())


def summed(printed):
    """Joins the lines of a thread that has printed several times."""
    sums = Counter()
    for tid, count in promised(printed):
        sums[tid] += count
    return "".join(f"{tid} {count}\n" for tid, count in sums.items())


def until_ready(process):
    printed = ""
    while (line := process.stdout.readline()) != "ready\n":
        assert line, "the workload has ended"
        printed += line
    return printed


def poke(process):
    process.stdin.write("x")
    process.stdin.flush()


def serve_once(process):
    poke(process)
    return until_ready(process)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def status_of(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


@contextlib.contextmanager
def recording(prof, *arguments, **options):
    """Starts `prof record`, and waits until it measures."""
    (prof.folder / "prof.data").unlink(missing_ok=True)
    with prof.start("record", *arguments, **options) as recorder:
        try:
            wait_until(lambda: (prof.folder / "prof.data").exists() or recorder.poll() is not None)
            yield recorder
        finally:
            recorder.kill()


def finish(recorder, status=0):
    """Returns its notes."""
    notes = recorder.stderr.read()
    assert recorder.wait(60) == status, notes
    return notes
