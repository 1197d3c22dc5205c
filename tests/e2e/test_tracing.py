"""--counts trace passes signals and job control through."""
import os
import signal
import subprocess

import pytest
from stores import (child_of, finish, promised, recording, serve_once, status_of, summed,
                    until_ready, wait_until)

pytestmark = pytest.mark.sanitize
TRACE = ("--counts", "trace")


@pytest.mark.parametrize("script, status", [
    ("exit 3", 3), ("kill -SEGV $$", 139), ("kill -KILL $$", 137), ("kill -TRAP $$", 133),
    ("trap 'exit 7' USR1; kill -USR1 $$", 7), ("sleep 60 & kill $!; wait $!", 143)])
def test_signals_and_the_exit_status_pass_through(ordinary_prof, script, status):
    ordinary_prof("record", *TRACE, "sh", "-c", f"ulimit -c 0; {script}", status=status)
    assert ordinary_prof.report()["finished"]


def test_a_command_that_cannot_run_is_reported(ordinary_prof):
    assert "cannot run" in ordinary_prof("record", *TRACE, "./absent", status=127).stderr
    assert not list(ordinary_prof.folder.iterdir())


@pytest.mark.parametrize("way", ["serve", "editor"])
def test_ctrl_z_and_fg(ordinary_prof, lives, way):
    with recording(ordinary_prof, *TRACE, "-e", lives.event, lives.path, way, 2,
                   stdin=subprocess.PIPE, process_group=0) as recorder:
        until_ready(recorder)
        printed = ""
        for turn in range(2):
            os.killpg(recorder.pid, signal.SIGTSTP)
            wait_until(lambda: status_of(recorder.pid, "State") == "T")
            assert status_of(child_of(recorder.pid), "State") in "tT"
            if way == "editor" and turn == 0:
                assert recorder.stdout.readline() == "tidied\n"
            os.killpg(recorder.pid, signal.SIGCONT)
            printed += serve_once(recorder)
        recorder.stdin.close()
        finish(recorder)
    lives.assert_exact(ordinary_prof.report(), summed(printed), idle_threads=True)


def test_a_parent_sees_its_child_stop_and_go_on(ordinary_prof):
    script = """import os, signal
if not (child := os.fork()):
    os.kill(os.getpid(), signal.SIGSTOP)
    os._exit(5)
assert os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]) == signal.SIGSTOP
os.kill(child, signal.SIGCONT)
assert os.WEXITSTATUS(os.waitpid(child, 0)[1]) == 5"""
    ordinary_prof("record", *TRACE, "-n", "/usr/bin/python3", "-c", script)


def test_the_target_outlives_prof(ordinary_prof, lives):
    with recording(ordinary_prof, *TRACE, lives.path, "serve", 2,
                   stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        recorder.kill()
        recorder.wait()
        assert len(promised(serve_once(recorder))) == 4


def test_forbidden_ptrace_keeps_the_totals_exact(ordinary_prof, compiled, lives):
    result = subprocess.run(
        [compiled("no_ptrace.c"), ordinary_prof.program, "record", *TRACE, "-c1", "-e", lives.event,
         lives.path, "crowd", "4"], env={**ordinary_prof.env, "ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True, text=True, check=True, **ordinary_prof.options)
    assert "out of reach for ptrace" in result.stderr
    report = ordinary_prof.report()
    lives.assert_true(report, result.stdout)
