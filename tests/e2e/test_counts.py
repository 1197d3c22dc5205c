"""Each thread's counts, checked with a breakpoint whose hits are known."""
import json
import resource
import signal
import subprocess
import time

import pytest
from harness import repeats
from stores import (child_of, finish, limit_descriptors, poke, promised, recording,
                    serve_once, status_of, summed, until_ready, wait_until)

pytestmark = pytest.mark.sanitize
SOFTWARE = ",task-clock,page-faults,minor-faults,cpu-clock"


@pytest.fixture(params=["kernel", "births", "trace"])
def engine(request, prof):
    if "does not report" in prof("record", "--counts", request.param, "true", status=None).stderr:
        pytest.skip("this kernel has no kernel engine")
    (prof.folder / "prof.data").unlink()
    return "--counts", request.param


def test_every_thread_has_a_row(either_prof, compiled, engine):
    either_prof("record", *engine, compiled("three.c", "-O0", "-pthread"))
    report = either_prof.report()
    assert len(report["threads"]) == 4
    assert sum(thread["pid"] == thread["tid"] for thread in report["threads"]) == 1
    for event in ("task-clock", "page-faults"):
        counts = [thread["counts"][event] for thread in report["threads"]]
        rest = report.get("remainder", {}).get(event, {"value": 0})["value"]
        assert {count["status"] for count in counts} == {"exact"} or "births" in engine and rest
        assert sum(count["value"] for count in counts) + rest == report["totals"][event]["value"]


@pytest.mark.parametrize("others, options", [("", ()), (SOFTWARE, ()), ("", ("-n",))],
                         ids=["alone", "beside-four", "no-samples"])
def test_stores_are_counted_exactly(either_prof, stores, engine, others, options):
    result = either_prof("record", *engine, "-e", stores.event + others, *options, stores.path, 64)
    report = either_prof.report()
    stores.assert_counted(report, result.stdout, engine)
    assert not options or report["samples"] == 0


@pytest.mark.parametrize("run", range(repeats(1, 20)))
def test_thousands_of_threads_are_exact(ordinary_prof, stores, engine, run):
    result = ordinary_prof("record", *engine, "-e", stores.event, stores.path, repeats(1008, 10000),
                           preexec_fn=limit_descriptors(1024))
    stores.assert_counted(ordinary_prof.report(), result.stdout, engine)


@pytest.mark.parametrize("engine", ["births", "trace"], indirect=True)
def test_living_threads_need_more_descriptors_than_the_hard_limit(ordinary_prof, lives, engine):
    result = ordinary_prof("record", *engine, "-e", lives.event + SOFTWARE, lives.path,
                           "crowd", repeats(600, 5000), preexec_fn=limit_descriptors(1024))
    lives.assert_counted(ordinary_prof.report(), result.stdout, engine)


@pytest.mark.parametrize("way", ["crowd 20", "exec 5", "orphan", "vfork 10", "signals 200"])
def test_awkward_lives_are_exact(ordinary_prof, lives, engine, way):
    result = ordinary_prof("record", *engine, "-e", lives.event, lives.path, *way.split())
    lives.assert_counted(ordinary_prof.report(), result.stdout, engine)


def test_a_group_is_counted_exactly(ordinary_prof, stores, engine):
    group = f"{{task-clock,{stores.event},page-faults}}"
    result = ordinary_prof("record", *engine, "-e", group, stores.path, 64)
    report = ordinary_prof.report()
    stores.assert_counted(report, result.stdout, engine)
    clocks = [thread["counts"]["task-clock"] for thread in report["threads"]]
    assert all(clock["value"] > 0 for clock in clocks if clock["status"] == "exact")


def test_off_gives_totals_only(ordinary_prof, stores):
    result = ordinary_prof("record", "--counts", "off", "-e", stores.event, "sh", "-c",
                           f"grep TracerPid /proc/self/status >&2; {stores.path} 32")
    report = ordinary_prof.report()
    stores.assert_total(report, result.stdout)
    assert "TracerPid:\t0" in result.stderr
    assert not any(thread["counts"].get(stores.event, {}).get("status") == "exact"
                   for thread in report["threads"])


def test_context_switches_are_never_a_false_zero(either_prof, engine):
    either_prof("record", *engine, "-e", "task-clock,context-switches", "sleep", 0.01)
    total = either_prof.report()["totals"]["context-switches"]
    assert (total["status"], total["value"]) == ("unavailable", None) or total["value"] > 0


@pytest.mark.parametrize("run", range(repeats(1, 20)))
@pytest.mark.parametrize("engine", ["kernel"], indirect=True)
def test_threads_alive_after_the_duration_have_their_own_rows(ordinary_prof, stores, engine, run):
    """`stop` ends the duration, once the workload has got to its end."""
    control = ordinary_prof.folder / "control"
    subprocess.run(["mkfifo", "-m", "666", control], check=True)
    with recording(ordinary_prof, "--duration", "1h", "--control", "fifo:control", "-e",
                   stores.event, stores.path, 32, "linger") as recorder:
        printed = "".join(recorder.stdout.readline() for _ in range(43))
        control.write_text("stop\n")
        finish(recorder)
    stores.assert_exact(ordinary_prof.report(), printed)


@pytest.mark.parametrize("engine", ["kernel"], indirect=True)
def test_thousands_of_threads_that_a_duration_ends_are_exact(either_prof, stores, engine):
    threads = repeats(1008, 10000)
    with recording(either_prof, "--duration", "1h", "--control", "fd:0", "-e", stores.event,
                   stores.path, threads, "linger", stdin=subprocess.PIPE) as recorder:
        lines = 1 + threads + threads // 7 + threads // 5
        printed = "".join(recorder.stdout.readline() for _ in range(lines))
        print("stop", file=recorder.stdin, flush=True)
        finish(recorder)
    stores.assert_exact(either_prof.report(), printed)


@pytest.mark.parametrize("commands, counted", [("/dev/null", False), ("commands", True)])
def test_control_may_be_a_file(prof, commands, counted):
    (prof.folder / "commands").write_text("enable\n")
    with open(prof.folder / commands) as file:
        prof("record", "-n", "-D", -1, "--control", "fd:0", "-e", "task-clock", "sh", "-c",
             "sleep 0.5; true", stdin=file)
    assert bool(prof.report()["totals"]["task-clock"]["value"]) == counted


def test_a_command_that_ignores_the_end_of_the_duration_keeps_its_total(ordinary_prof, lives):
    with recording(ordinary_prof, "--duration", "300ms", "-e", lives.event, "sh", "-c",
                   f"trap '' TERM; exec {lives.path} serve 0", stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        while "waiting for sh to end" not in (line := recorder.stderr.readline()):
            assert line
        assert ordinary_prof.report()["finished"]
        recorder.stdin.close()
        finish(recorder)
    assert lives.rows(ordinary_prof.report())[0][1] == 0


def test_too_few_descriptors_for_the_kernel_engine_are_no_error(ordinary_prof, stores):
    """As with 256 CPUs under a hard limit of 1,024."""
    many = ",".join(f"page-faults/name=f{n}/" for n in range(40))
    result = ordinary_prof("record", "-e", f"{stores.event},{many}", stores.path, 16,
                           preexec_fn=limit_descriptors(80))
    stores.assert_true(ordinary_prof.report(), result.stdout)


def test_events_that_cannot_be_counted_twice_keep_exact_totals(ordinary_prof, lives):
    others = ",".join(f"mem:{0x10000 + 8 * n:#x}/8:w:u" for n in range(3))
    result = ordinary_prof("record", "-n", "--counts", "births", "-e", f"{lives.event},{others}",
                           lives.path, "crowd", 4)
    assert "no room to count each event" in result.stderr
    lives.assert_total(ordinary_prof.report(), result.stdout)


@pytest.mark.parametrize("busy", [0, pytest.param(4, marks=pytest.mark.full)])
@pytest.mark.needs_speed
def test_a_thread_of_fifty_milliseconds_lacks_under_a_percent(either_prof, compiled, busy):
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(busy)]
    try:
        result = either_prof("record", "--counts", "births",
                             compiled("timed_threads.c", "-O2", "-pthread"), repeats(8, 100), 50)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    report = either_prof.report()
    rest = report.get("remainder", {}).get("task-clock", {"value": 0})["value"]
    assert rest < report["totals"]["task-clock"]["value"] / 100
    assert "lower bounds" not in result.stderr


def test_a_daemon_has_rows_or_shares_one_and_goes_on(ordinary_prof, lives, engine):
    with recording(ordinary_prof, *engine, "-e", lives.event, lives.path, "daemon", 3,
                   stdin=subprocess.PIPE) as recorder:
        notes = finish(recorder)
        printed = "".join(recorder.stdout.readline() for _ in range(5))
        poke(recorder)
        assert recorder.stdout.read().endswith(" 0\n")
    report = ordinary_prof.report()
    if "kernel" not in engine:
        lives.assert_counted(report, printed, engine)
    else:
        lives.assert_total(report, printed)
        assert "4 threads still ran at the end, and share one row" in notes
        table = ordinary_prof("report", "-T").stdout.splitlines()
        assert [line for line in table if "[" in line and str(1 + 2 + 3 + 9) in line.split()]


@pytest.mark.parametrize("engine", ["kernel"], indirect=True)
def test_a_tiny_ring_forces_a_remainder_that_is_announced(ordinary_prof, stores, engine):
    with recording(ordinary_prof, *engine, "-n", "-m", 1, "-e", stores.event, "sh", "-c",
                   f"read go; exec {stores.path} 160", stdin=subprocess.PIPE) as recorder:
        target = child_of(recorder.pid)
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.close()
        wait_until(lambda: status_of(target, "State") == "Z")
        recorder.send_signal(signal.SIGCONT)
        printed = recorder.stdout.read()
        assert "do not add up" in finish(recorder)
    report = ordinary_prof.report()
    stores.assert_total(report, printed)
    counts = [(t["tid"], t["counts"].get(stores.event, {})) for t in report["threads"]]
    exact = {(tid, count["value"]) for tid, count in counts if count.get("status") == "exact"}
    assert exact and exact < set(promised(printed))
    table = ordinary_prof("report", "-T")
    assert "do not add up" in table.stdout + table.stderr


def test_a_thread_that_escapes_the_tracer_makes_the_total_incomplete(ordinary_prof, lives):
    result = ordinary_prof("record", "--counts", "trace", lives.path, "escape")
    assert "were not counted (1 of them)" in result.stderr
    assert ordinary_prof.report()["totals"]["task-clock"]["status"] == "incomplete"


def test_control_selects_regions(ordinary_prof, lives, engine):
    folder = ordinary_prof.folder
    subprocess.run(["mkfifo", "-m", "666", folder / "control", folder / "ack"], check=True)
    with recording(ordinary_prof, *engine, "-D", -1, "--control", "fifo:control,ack", "-e",
                   lives.event, lives.path, "serve", 3, stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        printed = ""
        for command in ("ping", "enable", "disable", "nonsense", "enable", "disable"):
            (folder / "control").write_text(command + "\n")
            with open(folder / "ack", "rb") as ack:
                assert ack.read(5) == b"ack\n\0"
            lines = serve_once(recorder)
            printed += lines if command == "enable" else ""
        recorder.stdin.close()
        assert "not nonsense" in finish(recorder)
    lives.assert_counted(ordinary_prof.report(), summed(printed), engine, idle_threads=True)


def test_a_delay_leaves_out_the_start(ordinary_prof, stores, engine):
    result = ordinary_prof("record", *engine, "-D", "1h", "-e", stores.event, stores.path)
    report = ordinary_prof.report()
    assert "nothing was measured" in result.stderr
    assert report["totals"][stores.event]["value"] == report["samples"] == 0

    ordinary_prof("record", *engine, "-D", 100, "--duration", "200ms", "sh", "-c",
                  "while :; do :; done")
    assert ordinary_prof.report()["threads"][0]["counts"]["task-clock"]["value"] > 0


def test_a_late_end_of_the_delay_does_not_shorten_the_duration(ordinary_prof):
    with ordinary_prof.start("stat", "--json", "-D", 200, "--duration", "100ms", "sh", "-c",
                             "sleep 0.05; echo ready; exec sleep 100") as counter:
        counter.stdout.readline()
        counter.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        counter.send_signal(signal.SIGCONT)
        assert json.loads(finish(counter))["elapsed"] >= 1e8


def test_elapsed_time_leaves_out_pauses(ordinary_prof):
    def times(*options):
        result = json.loads(ordinary_prof("stat", "--json", *options).stderr)
        return result["elapsed"], result.get("paused")

    elapsed, paused = times("-D", "1h", "sleep", 0.1)
    assert elapsed == 0 and paused >= 1e8
    elapsed, paused = times("-r", 2, "-D", 100, "--duration", "200ms", "sleep", 100)
    assert elapsed > 0 and paused >= 1e8 and elapsed + paused >= 3e8
    assert times("true")[1] is None
    assert "of pause" in ordinary_prof("stat", "-D", "1h", "true").stderr


def test_a_fatal_signal_is_named(ordinary_prof):
    def notes(name):
        return ordinary_prof("record", "sh", "-c", f"ulimit -c 0; kill -{name} $$",
                             status=128 + signal.Signals[f"SIG{name}"]).stderr

    assert "killed" not in notes("INT")
    assert "sh was killed by SIGSEGV" in notes("SEGV")


def test_rings_that_the_user_made_small_are_put_down_to_that(ordinary_prof):
    notes = ordinary_prof("record", "-m", 4, "true").stderr
    assert "a larger -m" in notes and "ulimit" not in notes


def test_each_repeat_gets_what_prof_was_given(ordinary_prof, engine):
    probe = ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"]

    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1024))

    alone = subprocess.check_output(probe, text=True, preexec_fn=prepare)
    result = ordinary_prof("stat", *engine, "-r", 3, "--json", "-o", "out", *probe,
                           preexec_fn=prepare)
    assert result.stdout == 3 * alone
    assert json.loads((ordinary_prof.folder / "out").read_text())["totals"]


def test_time_after_the_counters_have_ended_is_told(prof):
    script = """import mmap, os, resource
kept = mmap.mmap(-1, 200 << 20, mmap.MAP_PRIVATE)
kept.madvise(mmap.MADV_NOHUGEPAGE)
kept[::4096] = bytes(len(kept) // 4096)
for i in range(200): os.wait() if os.fork() else os._exit(0)
print(sum(sum(resource.getrusage(who)[:2]) for who in (0, -1)))"""
    result = prof("record", "-n", "-e", "task-clock", "/usr/bin/python3", "-c", script)
    report = prof.report()
    counted = report["totals"]["task-clock"]["value"] / 1e9
    notes = [note for note in report["notes"] if "frees its memory" in note]
    # Older kernels end the events only afterwards.
    assert len(notes) == 1 or counted > 0.78 * float(result.stdout)
    assert "frees its memory" not in prof("stat", "sleep", "0.1").stderr
