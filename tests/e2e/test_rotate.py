"""--rotate and --keep, and a recorder that runs for long. Whole CPUs are watched in the guest."""
import contextlib
import ctypes
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest
from harness import ROOMY, by_key, repeats, rooted_share
from stores import (finish, promised, recording, serve_once, status_of, summed,
                    until_ready, wait_until)

STAMP = "%Y%m%dT%H%M%S.%fZ"
sanitize = pytest.mark.sanitize


@pytest.fixture(params=["kernel", "births", "trace"])
def engine(request, prof):
    if "does not report" in prof("stat", "--counts", request.param, "true", status=None).stderr:
        pytest.skip("this kernel has no kernel engine")
    return "--counts", request.param


def files(prof):
    return sorted(path.name for path in prof.folder.glob("prof.data.*Z"))


def unfinished(prof):
    return sorted(path.name for path in prof.folder.glob(".prof.data.*"))


def merged(prof):
    return prof.report("-i", *files(prof))


def await_boundary(prof):
    """Returns once an interval that began after the call has been finished."""
    now = f"prof.data.{datetime.now(timezone.utc):{STAMP}}"
    wait_until(lambda: max(files(prof), default="") > now)


class Rotating:
    """`prof record --rotate`, from when it measures."""

    def __init__(self, prof, interval, *arguments):
        self.prof = prof
        self.process = prof.start("record", "--rotate", interval, *arguments, stdin=subprocess.PIPE)

    def __enter__(self):
        wait_until(lambda: files(self.prof) or self.process.poll() is not None)
        return self.process

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)


def serve_across_boundaries(prof, target):
    printed = ""
    for _ in range(3):
        printed += serve_once(target)
        await_boundary(prof)
    return summed(printed)


@sanitize
@pytest.mark.parametrize("run", range(repeats(1, 10)))
def test_no_count_or_sample_is_lost_or_doubled(either_prof, stores, run):
    result = either_prof("record", "--rotate", "2ms", "-e", f"{stores.event},task-clock",
                         "-c1", "--call-graph", "none", stores.path, repeats(320, 3200))
    assert len(files(either_prof)) > 3 and not unfinished(either_prof)
    report = merged(either_prof)
    stores.assert_true(report, result.stdout)
    lost = re.search(r"([\d,]+) samples lost", result.stderr)
    assert (report["samples"] + int(lost[1].replace(",", "") if lost else 0)
            == report["totals"][stores.event]["value"])


@sanitize
@pytest.mark.parametrize("way", ["crowd 200", "exec 50", "orphan", "vfork 40"])
def test_awkward_lives_are_counted(ordinary_prof, lives, way):
    result = ordinary_prof("record", "--rotate", "1ms", "-n", "-e", lives.event,
                           lives.path, *way.split())
    # A file may be published before the proof that a late thread has missed nothing.
    assert lives.assert_true(merged(ordinary_prof), result.stdout)


def test_an_engine_that_cannot_read_living_threads_is_refused(prof):
    result = prof("record", "--rotate", "1s", "--counts", "kernel", "true", status=2)
    assert "living thread" in result.stderr


@sanitize
def test_each_file_has_what_living_threads_did_in_its_interval(ordinary_prof, lives):
    with Rotating(ordinary_prof, "50ms", "-e", lives.event, lives.path, "serve", 3) as recorder:
        until_ready(recorder)
        first = serve_once(recorder)
        await_boundary(ordinary_prof)
        early = files(ordinary_prof)
        second = serve_once(recorder)
        recorder.stdin.close()
        finish(recorder)
    late = files(ordinary_prof)[len(early):]
    lives.assert_true(ordinary_prof.report("-i", *early), first)
    lives.assert_true(ordinary_prof.report("-i", *late), second)
    report = merged(ordinary_prof)
    assert len(lives.assert_true(report, summed(first + second))) >= 1
    assert len(report["threads"]) == 1 + 3 + 2 * 3


@sanitize
def test_an_attached_process_is_exact(ordinary_prof, lives):
    with lives.running(ordinary_prof, "serve", 4) as target:
        with Rotating(ordinary_prof, "20ms", "-e", lives.event, "-p", target.pid) as recorder:
            printed = serve_across_boundaries(ordinary_prof, target)
            recorder.send_signal(signal.SIGINT)
            finish(recorder)
        assert status_of(target.pid, "TracerPid") == "0"
    assert len(lives.assert_true(merged(ordinary_prof), printed + f"{target.pid} 0\n")) >= 5


@sanitize
def test_an_attached_thread_is_exact(ordinary_prof, lives):
    with lives.running(ordinary_prof, "serve", 1) as target:
        tid = next(tid for tid, count in promised(serve_once(target)) if count == 10)
        with Rotating(ordinary_prof, "20ms", "-e", lives.event, "-t", tid) as recorder:
            serve_across_boundaries(ordinary_prof, target)
            recorder.send_signal(signal.SIGINT)
            finish(recorder)
    lives.assert_exact(merged(ordinary_prof), f"{tid} 30\n")


@sanitize
def test_totals_alone_are_exact(ordinary_prof, stores):
    script = f"while {stores.path} 160; set -- prof.data.*Z; [ ! -e $1 ]; do :; done"
    result = ordinary_prof("record", "--rotate", "2ms", "--counts", "off", "-e", stores.event,
                           "sh", "-c", script)
    assert len(files(ordinary_prof)) > 1
    stores.assert_total(merged(ordinary_prof), result.stdout)


@sanitize
def test_a_family_that_begins_late_has_no_row_that_is_falsely_exact(ordinary_prof, lives):
    """With three breakpoints, there is no room for a thread's own counters."""
    script = f"read go; exec {lives.path} serve 2"
    events = f"{lives.event},mem:0x10000/8:w:u,mem:0x10008/8:w:u"
    with ordinary_prof.start("record", "--rotate", "20ms", "-e", events, "sh", "-c", script,
                             stdin=subprocess.PIPE) as recorder:
        await_boundary(ordinary_prof)
        print(file=recorder.stdin, flush=True)
        until_ready(recorder)
        printed = serve_across_boundaries(ordinary_prof, recorder)
        recorder.stdin.close()
        finish(recorder)
    report = merged(ordinary_prof)
    lives.assert_total(report, printed)
    assert not any(thread["counts"].get(lives.event, {}).get("status") == "exact"
                   for thread in report["threads"])


@sanitize
def test_each_file_is_whole_and_outlives_the_program(ordinary_prof, compiled):
    program = ordinary_prof.folder / "three"
    shutil.copy(compiled("three.c", "-O0", "-g", "-pthread"), program)
    with Rotating(ordinary_prof, "100ms", "--label", "service=shop", "-e", "cpu-clock", program,
                  10**9) as recorder:
        wait_until(lambda: len(files(ordinary_prof)) >= 3)
        program.unlink()
        await_boundary(ordinary_prof)
        recorder.terminate()
        notes = finish(recorder, 128 + signal.SIGTERM)
    names = files(ordinary_prof)
    assert f"wrote {len(names)} files" in notes and "prof report -i prof.data.*Z" in notes
    rows = []
    for name in names:
        result = ordinary_prof("export", "-f", "rows", "-i", name)
        assert "unfinished" not in result.stderr and "no names" not in result.stderr
        rows.append([json.loads(line) for line in result.stdout.splitlines()])
    assert all(row["labels"] == ["service=shop"] for part in rows for row in part)
    assert all(any("work" in row["stack"] for row in part) for part in rows[1:] if len(part) > 9)
    starts = [datetime.strptime(name, f"prof.data.{STAMP}").replace(tzinfo=timezone.utc).timestamp()
              for name in names]
    for part, start, end in zip(rows, starts, starts[1:]):
        assert all(start - 1 < row["time"] / 1e9 < end + 1e-5 for row in part)
    report = merged(ordinary_prof)
    assert f"{report['samples']:,} samples" in notes
    assert by_key(report["rows"], "sym")["work"]["self"] > 80 and rooted_share(report) > 95
    assert len(report["threads"]) == 4


@sanitize
def test_a_wait_that_spans_files_counts_once(either_prof):
    either_prof("record", "--off-cpu", "--rotate", "20ms", "sleep", 0.4)
    assert len(files(either_prof)) > 1
    thread, = merged(either_prof)["threads"]
    stamps = [datetime.strptime(name, f"prof.data.{STAMP}") for name in files(either_prof)]
    states = sum(thread["counts"][state]["value"] for state in ("running", "blocked", "preempted"))
    last = either_prof.report("-i", files(either_prof)[-1])["totals"]
    in_last = sum(last[state]["value"] for state in ("running", "blocked", "preempted"))
    assert 0.4e9 <= states <= (stamps[-1] - stamps[0]).total_seconds() * 1e9 + in_last + 1e4


@sanitize
def test_keep_removes_only_what_this_run_wrote(ordinary_prof):
    folder = ordinary_prof.folder
    others = ["prof.data", "prof.data.old", "prof.data.20200101T000000.000000Z"]
    for name in others:
        (folder / name).write_text("mine")
    with ordinary_prof.start("record", "--rotate", "200ms", "--keep", 3, "-n", "cat",
                             stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: len(files(ordinary_prof)) > 1)
        (folder / "new").write_text("mine")
        recorder.send_signal(signal.SIGSTOP)
        others.append(files(ordinary_prof)[-1])
        (folder / "new").replace(folder / others[-1])
        recorder.send_signal(signal.SIGCONT)
        for _ in range(3):
            await_boundary(ordinary_prof)
        recorder.stdin.close()
        assert "kept the last 3" in finish(recorder)
    assert all((folder / name).read_text() == "mine" for name in others)
    ours = set(os.listdir(folder)) - set(others)
    assert len(ours) == 3 and ordinary_prof.report("-i", *ours)["totals"]


@contextlib.contextmanager
def naming_held(recorder):
    """Stops the thread that names files, at a moment when it waits and so holds no lock."""
    seize, interrupt, detach, all_children = 0x4206, 0x4207, 17, 0x40000000
    futex = {"x86_64": "202", "aarch64": "98"}[os.uname().machine]
    tid, = (int(tid) for tid in os.listdir(f"/proc/{recorder.pid}/task")
            if status_of(tid, "Name") == "prof-naming")

    def request(what):
        assert ctypes.CDLL(None).ptrace(what, tid, None, None) == 0

    def caught_waiting():
        request(seize)
        request(interrupt)
        os.waitpid(tid, all_children)
        return Path(f"/proc/{tid}/syscall").read_text().split()[0] == futex or request(detach)

    wait_until(caught_waiting)
    try:
        yield
    finally:
        request(detach)


def test_recording_goes_on_while_naming_is_stuck(ordinary_prof, lives):
    with Rotating(ordinary_prof, "30ms", "-e", lives.event, "-c1", *ROOMY, lives.path, "serve",
                  2) as recorder:
        until_ready(recorder)
        printed = ""
        with naming_held(recorder):
            while "some intervals are longer" not in (line := recorder.stderr.readline()):
                assert line
            wait_until(lambda: len(unfinished(ordinary_prof)) >= 9)
            for _ in range(50):
                printed += serve_once(recorder)
        recorder.stdin.close()
        assert "none lost" in finish(recorder)
    report = merged(ordinary_prof)
    lives.assert_true(report, summed(printed))
    assert report["samples"] == 50 * (10 + 11 + 2 * 3) and not unfinished(ordinary_prof)


@sanitize
def test_a_file_that_cannot_grow_is_an_error(ordinary_prof):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    result = ordinary_prof("record", "--rotate", "20ms", "sh", "-c", "sleep 0.2; echo done",
                           status=125, preexec_fn=limit_files)
    assert "ulimit -f" in result.stderr and result.stdout == "done\n"
    assert all("unfinished" not in ordinary_prof("report", "-i", name).stderr
               for name in files(ordinary_prof))


def test_a_kill_leaves_the_present_interval_readable(ordinary_prof, lives):
    with ordinary_prof.start("record", "--rotate", "1h", "-e", lives.event, "-c1", lives.path,
                             "serve", 1, stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        serve_once(recorder)
        name, = unfinished(ordinary_prof)
        wait_until(lambda: "13 samples" in ordinary_prof("report", "-i", name, status=None).stdout)
        recorder.kill()
        assert len(promised(serve_once(recorder))) == 2
    assert not files(ordinary_prof)
    result = ordinary_prof("report", "-i", name)
    assert "unfinished" in result.stderr and "store" in result.stdout


@pytest.mark.parametrize("options, status, words", [
    (("--keep", 3), 2, "Add --rotate"),
    (("--rotate", 0), 2, "1ms or more"),
    (("--rotate", 1, "--keep", 0), 2, "--keep"),
    (("--rotate", 1, "-o", "-"), 2, "cannot write to standard output"),
    (("--rotate", 1, "-o", "/dev/null"), 2, "cannot write to /dev/null"),
    (("--rotate", 1, "-o", "no/such"), 125, "no/such"),
    (("--rotate", 1, "./missing"), 127, "cannot run")])
def test_a_failed_start_leaves_nothing(prof, options, status, words):
    assert words in prof("record", *options, "true", status=status).stderr
    assert not os.listdir(prof.folder)


@sanitize
def test_a_folder_that_goes_ends_the_recording_but_not_the_target(ordinary_prof):
    (ordinary_prof.folder / "out").mkdir()
    (ordinary_prof.folder / "out").chmod(0o777)
    with ordinary_prof.start("record", "--rotate", "20ms", "-o", "out/a", "-n", "cat",
                             stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: list(ordinary_prof.folder.glob("out/a.*")))
        wait_until(lambda: shutil.rmtree(ordinary_prof.folder / "out", ignore_errors=True)
                   or not (ordinary_prof.folder / "out").exists())
        while "recording has stopped" not in (line := recorder.stderr.readline()):
            assert line
        assert recorder.communicate("still here")[0] == "still here"
    assert recorder.returncode == 125


def holdings(pid):
    """Heap in KiB, descriptors and mappings."""
    return (int(status_of(pid, "RssAnon")), len(os.listdir(f"/proc/{pid}/fd")),
            len(Path(f"/proc/{pid}/maps").read_text().splitlines()))


def churn_script(stores):
    """For each line of input, new programs run, and start short threads and processes."""
    return (f"echo ready; while read n; do cp {stores.path} p$n; ./p$n 32 >/dev/null; rm p$n; "
            "echo ready; done")


def test_memory_is_flat_over_many_rotations(ordinary_prof, stores):
    rounds = repeats(200, 1200)
    seen, measured, number = set(), [], 0
    with Rotating(ordinary_prof, "5ms", "--keep", 50, "-e", "cpu-clock,page-faults", "sh", "-c",
                  churn_script(stores)) as recorder:
        until_ready(recorder)
        for goal in (rounds // 4, rounds):
            while len(seen) < goal:
                print(number := number + 1, file=recorder.stdin, flush=True)
                until_ready(recorder)
                seen.update(files(ordinary_prof))
            wait_until(lambda: "(deleted)" not in Path(f"/proc/{recorder.pid}/maps").read_text())
            measured.append(holdings(recorder.pid))
        recorder.stdin.close()
        finish(recorder)
    print(number, measured)
    (heap, descriptors, mappings), after = measured
    assert after[0] < heap + 3072 and after[1] < descriptors + 16 and after[2] < mappings + 24
    assert len(files(ordinary_prof)) == 50


@sanitize
def test_threads_that_have_been_forgotten_are_exact_in_one_file(ordinary_prof, lives, engine):
    with recording(ordinary_prof, *engine, "-e", lives.event, "-c1", "--call-graph", "none",
                   lives.path, "serve", 3, stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        printed = ""
        for _ in range(12):
            printed += serve_once(recorder)
            time.sleep(0.2)
        recorder.stdin.close()
        finish(recorder)
    report = ordinary_prof.report()
    lives.assert_counted(report, summed(printed), engine, idle_threads=True)
    assert (sorted((thread["tid"], thread["samples"]) for thread in report["threads"]
                   if thread["samples"]) == promised(summed(printed)))


def test_one_file_holds_nothing_of_processes_that_have_gone(ordinary_prof, stores, engine):
    with recording(ordinary_prof, *engine, "-e", "cpu-clock", "-c", 10**12, "sh", "-c",
                   churn_script(stores), stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        # A reader opens a file in its first turn, which on a busy machine comes late.
        wait_until(lambda: all(status_of(tid, "State") == "S"
                               for tid in os.listdir(f"/proc/{recorder.pid}/task")))
        before = holdings(recorder.pid)
        for number in range(10):
            print(number, file=recorder.stdin, flush=True)
            until_ready(recorder)
        wait_until(lambda: "(deleted)" not in Path(f"/proc/{recorder.pid}/maps").read_text())
        wait_until(lambda: holdings(recorder.pid)[1] <= before[1])  # it opens files in passing
        recorder.stdin.close()
        finish(recorder)
    assert len(ordinary_prof.report()["threads"]) == 1 + 10 * (43 + 2)


@pytest.mark.full
def test_memory_is_flat_in_one_file_while_threads_come_and_go(ordinary_prof, compiled, engine):
    churn = compiled("churn.c", "-O1", "-pthread")
    script = f"while read n; do {churn} threads $n; echo ready; done"
    with recording(ordinary_prof, *engine, "sh", "-c", script, stdin=subprocess.PIPE) as recorder:
        heaps = []
        for threads in (10000, 60000):
            print(threads, file=recorder.stdin, flush=True)
            until_ready(recorder)
            heaps.append(holdings(recorder.pid)[0])
        recorder.stdin.close()
        finish(recorder)
    print(heaps)
    assert heaps[1] < heaps[0] + 6144  # keeping them would take 12 MiB


def test_the_order_in_which_files_are_listed_changes_nothing(prof):
    prof("record", "--rotate", "200ms", "--duration", "700ms", "sh", "-c", "while :; do :; done")
    files = sorted(prof.folder.glob("prof.data.*Z"))
    reports = [prof.report("-i", *order, "--time", "0,0.3") for order in (files, files[::-1])]
    assert reports[0] == reports[1]
    assert 0 < reports[0]["samples"] < 0.7 * reports[0]["unfiltered_samples"]
    copies = [path.rename(prof.folder / f"part{i}") for i, path in enumerate(files)]
    assert prof.report("-i", copies[2], copies[0], "--time", "0,")["samples"] == prof.report(
        "-i", copies[2])["samples"]
