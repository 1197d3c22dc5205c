"""Recordings that have only a part of a run: paused, attached, or never finished."""
import json
import subprocess
import time

import pytest
from harness import by_key
from stores import finish, recording, running, serve_once, until_ready, wait_until


@pytest.fixture(scope="module")
def relay(compiled):
    return compiled("known/relay.c", "-O2", "-g", "-pthread")


def seconds_written(prof, *paths):
    result = prof("report", "--json", "-e", "off-cpu", *paths, status=None)
    return 0 if result.returncode else json.loads(result.stdout)["weight"] / 1e9


def kill_later(prof, *command):
    """Once the file has 1.4 s of waiting, which takes as long if one thread waits."""
    with recording(prof, "--off-cpu", *command, stdin=subprocess.PIPE):
        wait_until(lambda: time.sleep(0.2) or seconds_written(prof) > 1.4)


def share(prof, name, *options):
    return by_key(prof.report("-p", name, *options)["parents"], "parent")[name]["total"]


def test_a_killed_recorder_leaves_the_wait_of_a_sleeper(either_prof):
    kill_later(either_prof, "cat")
    report = either_prof.report("--waits")
    assert not report["finished"]
    assert max(row["total"] for row in report["waits"]) > 1.39e9


def test_a_join_that_was_under_way_at_a_kill_is_not_on_the_path(either_prof, relay):
    kill_later(either_prof, relay)
    assert share(either_prof, "early", "--critical-path") > 85


def test_kernel_time_before_a_kill_is_not_idle(ordinary_prof, relay):
    prof = ordinary_prof
    kill_later(prof, relay, "kernel")
    report = prof.report("--latency", "-T")
    [worker] = [thread for thread in report["threads"] if thread["tid"] != thread["pid"]]
    ran = worker["counts"]["running"]["value"] / report["parallelism"]["elapsed"]
    assert report["parallelism"]["mean"] == pytest.approx(ran, abs=0.05)
    assert worker["counts"]["task-clock"]["value"] is None
    assert share(prof, "[unsampled]") > 80


def test_idle_time_is_not_guessed_where_nothing_tells(ordinary_prof, relay):
    prof = ordinary_prof
    with recording(prof, relay, stdin=subprocess.PIPE):
        wait_until(lambda: time.sleep(0.2) or prof.report()["samples"])
    if any("user space only" in note for note in prof.report()["notes"]):
        assert "Let the recording end" in prof("report", "--latency", status=1).stderr
    else:
        assert share(prof, "early", "--latency") > 0


def test_the_cpu_time_of_an_unfinished_interval_is_not_idle(root_prof, relay):
    prof = root_prof
    with prof.start("record", "--rotate", "1h", relay, stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: time.sleep(0.2) or any(
            prof.report("-i", path)["samples"] > 300 for path in prof.folder.glob(".*.unfinished")))
        recorder.kill()
    [unfinished] = prof.folder.glob(".*.unfinished")
    prof("record", "--duration", "0.3s", "sh", "-c", "while :; do :; done")
    each = [prof.report("-i", path)["weight"] for path in ("prof.data", unfinished)]
    both = prof.report("--latency", "-i", "prof.data", unfinished)
    assert both["parallelism"]["cpu_time"] == pytest.approx(sum(each), rel=0.1)


def test_the_path_goes_on_before_a_pause_that_hid_a_birth(either_prof, relay):
    prof = either_prof
    subprocess.run(["mkfifo", "-m", "666", "control", "ack"], cwd=prof.folder, check=True)

    def command(word):
        (prof.folder / "control").write_text(word + "\n")
        with open(prof.folder / "ack", "rb") as ack:
            assert ack.read(5) == b"ack\n\0"

    with recording(prof, "--off-cpu", "--control", "fifo:control,ack", relay,
                   stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        time.sleep(0.4)
        command("disable")
        serve_once(recorder)
        command("enable")
        time.sleep(0.4)
        recorder.stdin.close()
        finish(recorder)
    report = prof.report("--critical-path")
    assert report["weight"] == pytest.approx(prof.report("--latency")["weight"], rel=0.05)
    assert share(prof, "early", "--critical-path") > 25
    assert report["critical_path"]["guessed"] > 25


def test_a_call_that_the_recording_cuts_has_no_cost(prof, relay):
    with recording(prof, "--duration", "0.3s", "-e", "calls:early", relay,
                   stdin=subprocess.PIPE) as recorder:
        finish(recorder)
    assert prof.report("-p", "early")["calls"] == [
        {"sym": "early", "calls": 1, "each": None, "margin": None}]
    assert "One call of early: not known" in prof("report", "-p", "early").stdout


def test_a_call_is_whole_in_rotated_files_unless_one_is_left_out(prof, relay):
    with prof.start("record", "--rotate", "100ms", "-e", "calls:early", relay,
                    stdin=subprocess.PIPE) as recorder:
        until_ready(recorder)
        earlier = len(list(prof.folder.glob("*prof.data.*")))
        wait_until(lambda: len(list(prof.folder.glob("prof.data.*"))) >= earlier + 3)
        recorder.stdin.close()
        finish(recorder)
    paths = sorted(prof.folder.glob("prof.data.*"))
    report = prof.report("-p", "early", "-i", *paths)
    assert report["calls"][0]["each"] == report["parents"][0]["weight"]
    del paths[earlier + 1]
    assert prof.report("-p", "early", "-i", *paths)["calls"][0]["each"] is None


def test_the_gate_refuses_a_run_that_was_joined_late(prof, relay):
    prof("record", "-o", "whole", relay)
    with running(prof, relay) as target, recording(prof, "-p", target.pid) as recorder:
        target.stdin.close()
        finish(recorder)
    refusal = prof("diff", "--fail-above", 2, "whole", "prof.data", status=1).stderr
    assert "only that of prof.data was measured from the middle" in refusal


def test_the_elapsed_time_ends_with_a_main_thread_that_others_outlive(prof):
    script = ("import ctypes, sys, threading, time; "
              "threading.Thread(target=time.sleep, args=(99,)).start(); "
              "print('ready', flush=True); sys.stdin.read(); ctypes.CDLL(None).pthread_exit(0)")
    gaps = []
    for lasts in (0.05, 0.1, 0.15):
        with running(prof, "/usr/bin/python3", "-c", script) as target, \
                recording(prof, "--off-cpu", "-t", target.pid) as recorder:
            time.sleep(lasts)
            target.stdin.close()
            finish(recorder)
        report = prof.report("--latency")
        [counts] = [thread["counts"] for thread in report["threads"] if thread["tid"]]
        life = sum(counts[state]["value"] for state in ("running", "blocked", "preempted"))
        gaps.append(report["parallelism"]["elapsed"] - life)
    assert max(gaps) < 30_000_000


def test_counts_of_processes_say_that_they_ignore_a_time(prof):
    prof("record", "sh", "-c", "sleep 0.1; sleep 0.1")
    assert "over the whole run" in prof("report", "--processes", "--time", "0,0.05").stdout
