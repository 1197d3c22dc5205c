"""-p and -t. Whole CPUs are watched only in the guest."""
import os
import signal
import subprocess
import time

import pytest
from harness import SAMPLES_ONLY, by_key, repeats, rooted_share
from stores import (Workload, finish, limit_descriptors, poke, promised, recording, running,
                    serve_once, status_of, wait_until)

pytestmark = pytest.mark.sanitize


def interrupt(recorder):
    recorder.send_signal(signal.SIGINT)
    return finish(recorder)


@pytest.fixture(params=["births", "trace"])
def engine(request):
    """With the first, no option is given."""
    return [request.param, *(["--counts", "trace"] if request.param == "trace" else [])]


def test_old_and_new_threads_are_counted_and_the_process_goes_on(either_prof, lives, engine):
    with lives.running(either_prof, "serve", 4) as target:
        serve_once(target)
        with recording(either_prof, *engine[1:], "-e", lives.event, "-p", target.pid) as recorder:
            printed = serve_once(target)
            interrupt(recorder)
        assert status_of(target.pid, "TracerPid") == "0"
        assert len(promised(serve_once(target))) == 8
    report = either_prof.report()
    lives.assert_counted(report, printed + f"{target.pid} 0\n", engine)
    assert lives.assert_true(report, printed) >= {tid for tid, n in promised(printed) if n >= 10}
    assert sorted(thread["name"] for thread in report["threads"]) == ["lives"] + 8 * ["server"]


def test_tree_takes_in_the_descendants_that_already_run(either_prof, lives, engine):
    """The server is a grandchild. The shells outlive their commands, so that they cannot exec."""
    script = f"sh -c '{lives.path} serve 4; exit'; exit"
    with running(either_prof, "sh", "-c", script) as shell:
        with recording(either_prof, *engine[1:], "-e", lives.event, "-p", shell.pid,
                       "--tree") as recorder:
            printed = serve_once(shell)
            interrupt(recorder)
    report = either_prof.report("--processes")
    lives.assert_true(report, printed)
    server, *others = report["processes"]
    assert server["command"] == f"{lives.path} serve 4" and len(others) == 2
    assert by_key(others, "pid")[server["ppid"]]["ppid"] == shell.pid


def test_tree_leaves_out_prof_and_its_command(prof):
    subprocess.run(["sh", "-c", f"{prof.program} record -q -p $$ --tree sleep 0.1; exit"],
                   check=True, env=prof.env, **prof.options)
    assert [thread["name"] for thread in prof.report()["threads"]] == ["sh"]
    assert "-p PID" in prof("record", "--tree", "true", status=2).stderr


@pytest.mark.parametrize("run", range(repeats(3, 500)))
def test_threads_that_start_meanwhile_are_neither_missed_nor_doubled(ordinary_prof, lives, engine,
                                                                     run):
    with lives.running(ordinary_prof, "relay", 4) as target:
        with recording(ordinary_prof, *engine[1:], "-e", lives.event, "-c1", "-p",
                       target.pid) as recorder:
            poke(target)
            printed = target.stdout.read()
            finish(recorder)
        assert target.wait() == 0
    report = ordinary_prof.report()
    lives.assert_counted(report, printed, engine, idle_threads=True)
    assert report["samples"] == 4 * 7 + 9


@pytest.mark.parametrize("run", range(repeats(1, 20)))
def test_lingering_stores(ordinary_prof, compiled, run):
    stores = Workload(compiled, "stores.c")
    script = f"echo ready; read go; exec {stores.path} 32 linger"
    with running(ordinary_prof, "sh", "-c", script) as target:
        with recording(ordinary_prof, "-e", stores.event, "-p", target.pid) as recorder:
            target.stdin.close()
            printed = "".join(target.stdout.readline() for _ in range(43))
            interrupt(recorder)
        assert target.poll() is None
    stores.assert_counted(ordinary_prof.report(), printed, "births")


def test_more_threads_than_descriptors(ordinary_prof, lives):
    threads, limit = repeats((150, 100), (1500, 1024))
    with lives.running(ordinary_prof, "serve", threads) as target:
        with recording(ordinary_prof, "-e", lives.event, "-c1", "--call-graph", "none", "-p",
                       target.pid, preexec_fn=limit_descriptors(limit)) as recorder:
            printed = serve_once(target)
            interrupt(recorder)
    report = ordinary_prof.report()
    lives.assert_counted(report, printed + f"{target.pid} 0\n", "births")
    assert report["samples"] + report["lost"] == report["totals"][lives.event]["value"]


def test_several_processes_until_a_command_ends(ordinary_prof, lives):
    with lives.running(ordinary_prof, "serve", 1) as one:
        with lives.running(ordinary_prof, "serve", 2) as two:
            with recording(ordinary_prof, "-e", lives.event, "-p", f"{one.pid},{two.pid},{one.pid}",
                           "sh", "-c", "read go; exit 4", stdin=subprocess.PIPE) as recorder:
                printed = serve_once(one) + serve_once(two)
                recorder.stdin.close()
                finish(recorder, 4)
    lives.assert_counted(ordinary_prof.report(), printed + f"{one.pid} 0\n{two.pid} 0\n", "births")


def test_chosen_threads_alone_until_they_end(ordinary_prof, lives):
    with lives.running(ordinary_prof, "serve", 3) as target:
        tids = [tid for tid, count in promised(serve_once(target)) if count in (10, 12)]
        with recording(ordinary_prof, "-e", lives.event, "-t", "{},{}".format(*tids)) as recorder:
            assert status_of(tids[0], "TracerPid") == "0"
            lines = serve_once(target).splitlines()
            target.stdin.close()
            finish(recorder)
    chosen = [line for line in lines if int(line.split()[0]) in tids]
    lives.assert_exact(ordinary_prof.report(), "\n".join(chosen))


def test_a_process_whose_main_thread_has_exited(ordinary_prof, lives):
    with lives.running(ordinary_prof, "orphan", 1) as target:
        wait_until(lambda: status_of(target.pid, "State") == "Z")
        with recording(ordinary_prof, "-e", lives.event, "-c1", "-p", target.pid) as recorder:
            poke(target)
            printed = target.stdout.read()
            finish(recorder)
    report = ordinary_prof.report()
    lives.assert_counted(report, printed, "births")
    assert {row["dso"] for row in report["rows"] if row["self"]} == {"lives"}


def test_a_stopped_process_stays_stopped(ordinary_prof, lives):
    with lives.running(ordinary_prof, "serve", 2) as target:
        target.send_signal(signal.SIGSTOP)
        os.waitpid(target.pid, os.WUNTRACED)
        ordinary_prof("record", "-p", target.pid, "--duration", "20ms")
        wait_until(lambda: status_of(target.pid, "State") == "T")
        target.send_signal(signal.SIGCONT)
        assert len(promised(serve_once(target))) == 4


def test_stacks_have_names_from_the_start(ordinary_prof, compiled):
    with subprocess.Popen([compiled("rollup.c", "-O2"), "1000000"],
                          **ordinary_prof.options) as target:
        try:
            ordinary_prof("record", "-p", target.pid, "--duration", "0.5")
        finally:
            target.kill()
    report = ordinary_prof.report(*SAMPLES_ONLY)
    assert rooted_share(report) >= 90 and by_key(report["rows"], "sym")["main"]["total"] >= 90


def test_without_ptrace_it_still_samples_and_totals_are_exact(ordinary_prof, compiled, lives):
    with lives.running(ordinary_prof, "serve", 2) as target:
        program, ordinary_prof.program = ordinary_prof.program, compiled("no_ptrace.c")
        with ordinary_prof.start(program, "record", "--counts", "trace", "-c1", "-e", lives.event,
                                 "-p", target.pid,
                                 env={"ASAN_OPTIONS": "detect_leaks=0"}) as recorder:
            wait_until((ordinary_prof.folder / "prof.data").exists)
            printed = serve_once(target)
            assert "out of reach for ptrace" in interrupt(recorder)
        ordinary_prof.program = program
    assert len(lives.assert_true(ordinary_prof.report(), printed)) >= 3


def test_another_users_process_is_refused(root_prof, ordinary_prof, lives):
    with lives.running(root_prof, "serve", 1) as target:
        assert "as root" in ordinary_prof("record", "-p", target.pid, status=125).stderr


@pytest.mark.parametrize("options, status, words", [
    (("-p", "4194304"), 125, "there is no process 4194304"),
    (("-t", "4194304"), 125, "there is no thread"),
    (("-p", "1,x"), 2, "not a list of ids"),
    (("-p", "4194304", "-t", "4194304"), 2, "Choose one kind"),
    (("-p", "4194304", "--counts", "kernel"), 2, "Leave it out"),
    (("--duration", "5 years", "true"), 2, "not a time"),
    (("--duration", "0", "true"), 2, "more than 0"),
    (("-D", "-1", "true"), 2, "--control"),
    (("--control", "fifo:absent", "true"), 125, "mkfifo absent"),
    (("--control", "absent", "true"), 2, "fifo:PATH"),
])
def test_bad_requests_name_their_fault(ordinary_prof, options, status, words):
    assert words in ordinary_prof("record", *options, status=status).stderr
    assert not list(ordinary_prof.folder.iterdir())


def test_the_elapsed_time_ends_with_the_last_attached_process(prof):
    """Where it ended with a later look, a sleeper seemed blocked for only a part of the time."""
    gaps = []
    for longer in (0.2, 0.25, 0.3, 0.35, 0.4):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as first, \
                subprocess.Popen(["cat"], stdin=subprocess.PIPE) as last, \
                recording(prof, "--off-cpu", "-p", f"{first.pid},{last.pid}") as recorder:
            first.stdin.close()
            time.sleep(longer)
            last.stdin.close()
            finish(recorder)
        report = prof.report("--latency")
        life = max(thread["counts"]["blocked"]["value"] or 0 for thread in report["threads"])
        gaps.append(report["parallelism"]["elapsed"] - life)
    assert sorted(gaps)[2] < 30_000_000
