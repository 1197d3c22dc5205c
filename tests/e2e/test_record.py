"""The main job on programs whose profiles are known."""
import os
import signal
import subprocess

import pytest
from harness import ROOT, WORKLOADS, assert_share, by_key, rooted_share
from test_survival import child_of, cpu_seconds, wait_until

LEAVES = ["krava_a", "krava_b", "krava_c", "krava_d"]


@pytest.mark.parametrize("flags", [
    ("-O0", "-g"),
    pytest.param(("-O2", "-g", "-fomit-frame-pointer"), marks=pytest.mark.sanitize),
])
def test_rollup_gives_the_known_shares(either_prof, compiled, flags):
    either_prof("record", compiled("rollup.c", *flags), 3000)
    report = either_prof.report("--parent", "krava_g")
    samples = report["samples"]
    assert samples > 200 and report["finished"]
    assert_share(by_key(report["parents"], "parent")["krava_g"]["total"], 20, samples)
    for leaf in LEAVES:
        assert_share(by_key(report["rows"], "sym")[leaf]["total"], 25, samples)


def test_tiny_leaves_keep_their_callers_until_ctrl_c(prof, compiled):
    program = compiled("rollup.c", "-DUNIT=50", "-DPARTS=4")
    with prof.start("record", "-F", 4999, program, 10**15, start_new_session=True) as recorder:
        try:
            wait_until((prof.folder / "prof.data").exists)
            wait_until(lambda: cpu_seconds(child_of(recorder)) >= 1)
        finally:
            os.killpg(recorder.pid, signal.SIGINT)
        assert recorder.wait(10) == 128 + signal.SIGINT
    report = prof.report("--parent", "krava_g")
    assert report["finished"] and report["samples"] > 1000
    assert report["threads"][0]["counts"]["task-clock"]["status"] == "exact"
    assert 14 <= by_key(report["parents"], "parent")["krava_g"]["total"] <= 28
    for stack in prof.folded():
        for leaf in set(stack) & set(LEAVES):
            callers = stack[:stack.index(leaf)]
            assert callers[0] == "_start"
            assert callers[-1] == "main" or callers[-2:] == ("main", "krava_g")


@pytest.mark.parametrize("command", ["record", "stat"])
def test_ctrl_c_ends_the_shells_loop_too(prof, command):
    """A shell goes on unless its child has died of the signal."""
    outside, inside = os.openpty()
    with subprocess.Popen(
            ["setsid", "--ctty", "bash", "-c",
             f"for i in 1 2; do {prof.program} {command} sh -c ': >ready; exec sleep 3'\n"
             ": >next; done"],
            stdin=inside, cwd=prof.folder, stderr=subprocess.DEVNULL) as shell:
        wait_until((prof.folder / "ready").exists)
        os.write(outside, b"\x03")
        assert shell.wait(20) == -signal.SIGINT
    os.close(outside)
    os.close(inside)
    assert not (prof.folder / "next").exists()


@pytest.mark.parametrize("before", [(), ("sh", "-c", '/usr/bin/python3 -c pass; exec "$0"')],
                         ids=["alone", "after_python"])
def test_what_a_thread_does_first_gets_no_more_than_its_page_faults(prof, compiled, before):
    prof("record", "-e", "page-faults", *before, compiled("faulting_threads.c", "-O2", "-pthread"))
    report = prof.report("-p", "early", "-p", "late")
    parents = by_key(report["parents"], "parent")
    assert 7 < parents["early"]["total"] < 11 and abs(parents["late"]["total"] - 90) < 3
    assert "interrupt" not in prof("report").stdout  # which faults do not wait for


@pytest.mark.parametrize("engine", [(), ("--counts", "births")], ids=["default", "births"])
def test_the_last_page_faults_of_a_short_thread_keep_their_function(prof, compiled, engine):
    """Each thread takes 100, a sixth of them after its last sample."""
    prof("record", "-e", "page-faults", *engine,
         compiled("faulting_threads.c", "-O2", "-pthread", "-DEARLY=10UL"))
    assert abs(prof.report("-p", "late")["parents"][0]["total"] - 90) < 3


@pytest.mark.parametrize("engine", [(), ("--counts", "births")], ids=["default", "births"])
def test_short_processes_keep_the_high_rate_for_page_faults(prof, engine):
    """`true` takes about 50, and the shell's own period is soon a third of that."""
    prof("record", "-e", "page-faults", *engine, "sh", "-c",
         "for i in $(seq 300); do /bin/true; done")
    assert prof.report()["samples"] > 6 * 300


@pytest.mark.parametrize("command", [
    ("/usr/bin/python3", WORKLOADS / "recursion.py"),
    ("g++", "-c", WORKLOADS / "templates.cpp"),
], ids=["python3", "g++"])
def test_stacks_of_the_distributions_programs_reach_their_root(prof, command):
    prof("record", *command)
    report = prof.report()
    assert report["samples"] > 300 and rooted_share(report) >= 99


def test_sqlite3_is_rooted_named_and_small(prof):
    prof("record", "sqlite3", ":memory:", input=(WORKLOADS / "query.sql").read_text())
    report = prof.report()
    assert rooted_share(report) >= 99
    assert by_key(report["rows"], "sym")["sqlite3VdbeExec"]["total"] > 90
    assert (prof.folder / "prof.data").stat().st_size <= 20 * report["samples"]


@pytest.mark.sanitize
def test_child_processes_are_sampled_with_their_own_names(prof, compiled):
    first, second = compiled("rollup.c", "-O2"), compiled("three.c", "-O0", "-pthread")
    prof("record", "sh", "-c", f"{first} 500 & {second} 10000000; wait")
    rows = {(row["comm"], row["dso"], row["sym"]) for row in prof.report("-scomm,dso,sym")["rows"]}
    assert {("rollup", "rollup", "krava_a"), ("three", "three", "work")} <= rows


def test_frequency_and_period_set_the_number_of_samples(prof, compiled):
    """While a VM's host holds the CPU, task-clock runs on, but the program's own clock does not."""
    program = compiled("overload.c", "-O2", "-g", "-pthread")
    for option, each in ((("-F", 250), 4e6), (("-c", 500000), 5e5)):
        prof("record", "-e", "task-clock", "--call-graph", "none", *option, program, "spin", 150)
        report = prof.report()
        counted = report["totals"]["task-clock"]["value"]
        drawn = report["coverage"]["sampled"] / report["samples"]
        assert abs(drawn / each - 1) <= (0.1601 if option[0] == "-F" else 0)
        assert 0.7 * 2 * 150e6 < report["samples"] * drawn < 1.05 * counted


def test_the_example_has_the_profile_that_it_promises(prof, compiled):
    prof("record", compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread"))
    report = prof.report("--parent", "krava_g")
    assert_share(report["parents"][0]["total"], 20, report["samples"])
    assert [thread["name"] for thread in report["threads"]] == ["worker-b", "worker-a", "ex"]
    assert prof("report", "-p", "krava_g").stdout.splitlines()[1].endswith("krava_g")


def test_a_child_that_runs_on_is_told(prof):
    prof("record", "sh", "-c", "sleep 2 <&- >&- 2>&- & sleep 0.2")
    [note] = [note for note in prof.report()["notes"] if "ran on" in note]
    assert note.startswith("sleep (")
    assert "ran on" not in prof("stat", "sh", "-c", "sleep 0.05 & wait").stderr


def test_no_output_replaces_a_program(prof):
    program = prof.folder / "true"
    program.write_bytes(contents := open("/bin/true", "rb").read())
    program.chmod(0o755)
    prof("record", "./true")
    for command in ("record", "./true"), ("stat", "./true"), ("flamegraph",), ("script",):
        result = prof(command[0], "-o", "true", *command[1:], status=None)
        assert result.returncode and "is a program" in result.stderr
    assert program.read_bytes() == contents


def test_a_script_with_windows_line_ends_is_explained(prof):
    (prof.folder / "run.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (prof.folder / "run.sh").chmod(0o755)
    assert "carriage return" in prof("record", "./run.sh", status=None).stderr


def test_page_faults_that_a_low_rate_misses_go_to_no_function(prof, compiled):
    prof("record", "-e", "page-faults", "-F", 150,
         compiled("faulting_threads.c", "-O2", "-pthread", "-DEARLY=20UL"))
    parents = by_key(prof.report("-p", "early", "-p", "late")["parents"], "parent")
    assert parents["late"]["total"] < 90 and parents["[unsampled]"]["total"] > 10
