"""With default options, no program can tell that it is measured."""
import os
import shutil
import subprocess
import time

import pytest
from harness import FULL, required
from stores import Workload, child_of, finish, promised, recording, status_of, wait_until

pytestmark = pytest.mark.sanitize
MODES = ("epoll", "read", "write", "tracer")
# `births` is what a kernel without exit reports gets.
OPTIONS = ([], ["--counts", "births"], ["--duration", "1h"], ["-D", 50], ["--control", "fd:0"],
           ["--rotate", "100ms"])


@pytest.fixture
def bystanders(compiled):
    return compiled("known/bystanders.c", "-O2", "-g", "-pthread")


def ways(prof, attached):
    """Each option with each command that takes it. By default the commands take turns."""
    found = [[command, *options] for turn, options in enumerate(OPTIONS)
             for command in (("record", "stat") if FULL else [("stat", "record")[turn % 2]])
             if (command, *options[:1]) != ("stat", "--rotate")]
    return [[*way, "-o", f"{attached}{number}"] for number, way in enumerate(found)]


@pytest.mark.parametrize("mode", MODES)
def test_launched_bystanders_notice_nothing(either_prof, bystanders, mode):
    runs = [either_prof.start(*way, bystanders, mode, stdin=subprocess.PIPE)
            for way in ways(either_prof, "launched")]
    for run in runs:
        with run:
            finish(run)


@pytest.mark.parametrize("mode", MODES)
def test_attached_bystanders_notice_nothing(either_prof, bystanders, mode):
    """All attach to one process: while it waits for its exec, and again as it works."""
    with subprocess.Popen(["sh", "-c", f"read go; exec {bystanders} {mode}"], stdin=subprocess.PIPE,
                          **either_prof.options) as target:
        with recording(either_prof, "-p", target.pid) as first:
            target.stdin.close()
            others = [either_prof.start(*way, "-p", target.pid, stdin=subprocess.PIPE)
                      for way in ways(either_prof, "attached") if mode != "tracer"]
            assert target.wait() == 0
            finish(first)
        for other in others:
            with other:
                other.terminate()


def test_a_debugger_can_attach_during_a_recording(root_prof):
    with recording(root_prof, "--duration", "1h", "cat", stdin=subprocess.PIPE) as recorder:
        target = child_of(recorder.pid)
        assert status_of(target, "TracerPid") == "0"
        shown = subprocess.check_output([required("gdb"), "-batch", "-nx", "--readnever", "-p",
                                         str(target), "-ex", "bt 1"], text=True)
        assert "#0 " in shown
        recorder.stdin.close()
        finish(recorder)


@pytest.mark.parametrize("engine", ["auto", "births"])
def test_leak_checkers_and_tracers_work(ordinary_prof, compiled, lives, engine):
    stores = Workload(compiled, "stores.c", "-fsanitize=address", "-DFORKS=0")
    result = ordinary_prof("record", "--counts", engine, "-e", stores.event, stores.path, 16)
    assert "Sanitizer" not in result.stderr
    stores.assert_true(ordinary_prof.report(), result.stdout)
    result = ordinary_prof("record", "--counts", engine, "-n", "-e", lives.event, "strace", "-f",
                           "-o", "/dev/null", "-e", "trace=none", lives.path, "crowd", 4)
    assert len(promised(result.stdout)) == 5
    lives.assert_true(ordinary_prof.report(), result.stdout)


def test_attaching_to_thousands_of_threads_pauses_none(ordinary_prof, lives):
    """A sleeper that is stopped, or so much as woken, has one switch more."""
    def switches():
        return {tid: status_of(tid, "voluntary_ctxt_switches")
                for tid in os.listdir(f"/proc/{target.pid}/task")}

    with lives.running(ordinary_prof, "serve", 2000) as target:
        wait_until(lambda: switches() == (time.sleep(0.05) or switches()))
        before = switches()
        ordinary_prof("record", "-p", target.pid, "--duration", "10ms")
        assert switches() == before
    report = ordinary_prof.report()
    assert len(report["threads"]) == 2001
    assert {thread["counts"]["task-clock"]["status"] for thread in report["threads"]} == {"exact"}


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


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: " ".join(map(str, options)))
def test_a_set_user_id_helper_keeps_its_rights(ordinary_prof, set_uid_id, options):
    result = ordinary_prof("record", *options, "sh", "-c", f"{set_uid_id} -u; true", input="")
    assert result.stdout == "65533\n"


@pytest.mark.parametrize("sampling", [(), ("-n",)])
@pytest.mark.parametrize("engine", ["auto", "births", "trace", "off"])
def test_counting_that_ends_at_an_exec_is_incomplete(root_prof, set_uid_id, engine, sampling):
    result = root_prof("record", "--counts", engine, *sampling, "sh", "-c", f"exec {set_uid_id} -u")
    assert result.stdout == "65533\n" and "set-user-ID" in result.stderr
    assert root_prof.report()["totals"]["task-clock"]["status"] == "incomplete"
