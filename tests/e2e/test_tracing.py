"""The trace engine must not change what its target does."""
import os
import shutil
import signal
import subprocess

import pytest
from stores import (Workload, child_of, finish, promised, recording, serve_once, status_of, summed,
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


@pytest.mark.parametrize("flags", ["-fsanitize=address", "-fsanitize=leak"])
def test_it_steps_aside_for_a_leak_checker(ordinary_prof, compiled, flags):
    stores = Workload(compiled, "stores.c", flags, "-DFORKS=0")
    result = ordinary_prof("record", *TRACE, "-e", stores.event, "-c", 1, "sh", "-c",
                           f"{stores.path} 16; true")
    assert "stores has a leak checker" in result.stderr and "Sanitizer" not in result.stderr
    report = ordinary_prof.report()
    stores.assert_total(report, result.stdout)
    statuses = {(thread["name"], thread["counts"].get(stores.event, {}).get("status"))
                for thread in report["threads"] if thread["samples"] or thread["name"] == "sh"}
    assert statuses == {("sh", "exact"), ("stores", "estimated")}


@pytest.mark.parametrize("tool", [
    ("strace", "-f", "-o", "/dev/null", "-e", "trace=none"),
    pytest.param(("gdb", "-batch-silent", "-nx", "-return-child-result", "-ex", "run", "--args"),
                 marks=pytest.mark.full)], ids=["strace", "gdb"])
def test_it_steps_aside_for_a_debugger(ordinary_prof, lives, tool):
    result = ordinary_prof("record", *TRACE, "-n", "-e", lives.event, *tool, lives.path, "crowd", 4)
    assert f"{tool[0]} uses ptrace itself" in result.stderr
    assert len(promised(result.stdout)) == 5
    lives.assert_total(ordinary_prof.report(), result.stdout)


def test_forbidden_ptrace_keeps_the_totals_exact(ordinary_prof, compiled, lives):
    result = subprocess.run(
        [compiled("no_ptrace.c"), ordinary_prof.program, "record", *TRACE, "-c1", "-e", lives.event,
         lives.path, "crowd", "4"], env={**ordinary_prof.env, "ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True, text=True, check=True, **ordinary_prof.options)
    assert "out of reach for ptrace" in result.stderr
    report = ordinary_prof.report()
    lives.assert_total(report, result.stdout)
    assert len(lives.rows(report, "estimated")) == 5


@pytest.fixture
def set_uid_id(root_prof):
    """A copy of id(1) that runs as a user who owns nothing."""
    path = root_prof.folder / "id"
    shutil.copy(shutil.which("id"), path)
    os.chown(path, 65533, 65533)
    path.chmod(0o4755)
    if subprocess.check_output([path, "-u"], text=True) != "65533\n":
        pytest.skip("set-user-ID has no effect here")
    yield path
    path.unlink()


def test_a_set_user_id_command_keeps_its_rights(ordinary_prof, set_uid_id):
    result = ordinary_prof("record", *TRACE, set_uid_id, "-u")
    assert result.stdout == "65533\n" and "set-user-ID" in result.stderr
    assert ordinary_prof.report()["totals"]["task-clock"]["status"] == "incomplete"


def test_rights_withheld_further_down_are_reported_with_the_remedy(ordinary_prof, set_uid_id):
    command = ("sh", "-c", f"{set_uid_id} -u")
    assert "--counts off lets it have them" in ordinary_prof("record", *TRACE, *command).stderr
    assert ordinary_prof("record", "--counts", "off", *command).stdout == "65533\n"


@pytest.mark.parametrize("sampling", [(), ("-n",)])
@pytest.mark.parametrize("engine", ["auto", "trace", "off"])
def test_counting_that_ends_at_an_exec_is_incomplete(root_prof, set_uid_id, engine, sampling):
    result = root_prof("record", "--counts", engine, *sampling, "sh", "-c", f"exec {set_uid_id} -u")
    assert result.stdout == "65533\n" and "set-user-ID" in result.stderr
    assert root_prof.report()["totals"]["task-clock"]["status"] == "incomplete"
