"""-e calls:FUNCTION"""
import json
import os
import platform
import subprocess

import pytest
from harness import ROOT, by_key

pytestmark = pytest.mark.sanitize


@pytest.fixture
def called(compiled):
    return compiled("called.cpp", "-O2", "-g")


def example(compiled, *flags):
    return compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread", *flags)


def count(prof, events, *arguments, **options):
    result = prof("stat", "--json", "-o", "counts.json", "-e", events, *arguments, **options)
    return json.loads((prof.folder / "counts.json").read_text()), result.stdout


def exactly(value):
    return {"value": value, "status": "exact"}


@pytest.mark.parametrize("link", ["-pie", "-no-pie", "-static"])
def test_each_threads_calls_are_counted(either_prof, compiled, link):
    counts, _ = count(either_prof, "calls:krava_g", example(compiled, link), 120)
    assert counts["totals"]["calls:krava_g"] == exactly(120)
    rows = {row["name"]: row["counts"]["calls:krava_g"] for row in counts["threads"]}
    for name, calls in {"ex": 20, "worker-a": 40, "worker-b": 60}.items():
        assert rows[name] == exactly(calls) or (
            rows[name]["status"] == "incomplete" and rows[name]["value"] <= calls)


def test_types_choose_an_overload(prof, called):
    counts, _ = count(prof, "calls:weigh(double),calls:shop::pack<int,char>", called, 10)
    assert {name: total["value"] for name, total in counts["totals"].items()} == {
        "calls:weigh(double)": 20, "calls:shop::pack<int,char>": 10}
    refusal = prof("stat", "-e", "calls:shop::weigh(int, char)", called, 1, status=2)
    assert "weigh(int, char): no function has that name and those types" in refusal.stderr
    assert "shop::weigh(int)" in refusal.stderr and "shop::weigh(double)" in refusal.stderr


def test_libraries_overloads_and_forks_count_and_escapes_are_told(ordinary_prof, called):
    counts, _ = count(ordinary_prof, "calls:wrap,calls:getpgrp,calls:_ZN4shop5weighEd@called",
                      "--counts", "off", called, 10)
    assert counts["totals"] == {f"calls:{name}": {"value": value, "status": "incomplete"}
                                for name, value in [("shop::wrap", 11), ("getpgrp", 10),
                                                    ("_ZN4shop5weighEd@called", 20)]}
    assert any("after an exec" in note for note in counts["notes"])
    counts, _ = count(ordinary_prof, "calls:half_inlined", called, 10, 7, status=7)
    assert any("half_inlined is also inlined" in note for note in counts["notes"])
    assert any("µs to each such call" in note for note in counts["notes"])


def test_only_the_rows_of_programs_after_an_exec_are_incomplete(ordinary_prof):
    counts, _ = count(ordinary_prof, "calls:write", "sh", "-c", "echo a; /bin/echo b; echo c")
    rows = {row["name"]: row["counts"]["calls:write"] for row in counts["threads"]}
    assert rows["sh"] == exactly(2) and rows["echo"]["status"] == "incomplete"


def test_a_thread_that_execs_keeps_its_own_calls(prof, compiled):
    counts, _ = count(prof, "calls:hit", compiled("exec_from_thread.c", "-O2", "-pthread"))
    assert {row["tid"] == row["pid"]: row["counts"]["calls:hit"]["value"]
            for row in counts["threads"]} == {True: 1, False: 20}


@pytest.mark.parametrize("name, words", [("wrp", "The nearest names are: wrap"),
                                         ("weigh", "for shop::weigh(double)"),
                                         ("walk", "begins with a loop"),
                                         ("", "names no function")])
def test_a_bad_name_is_refused_before_the_command_runs(prof, called, name, words):
    result = prof("stat", "-e", f"calls:{name}", called, 1, status=None)
    assert result.returncode and words in result.stderr and "ran" not in result.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the limit is that of x86-64")
def test_too_many_functions_are_refused_with_the_limit(prof):
    events = "calls:malloc,calls:free,calls:read,calls:write,calls:close"
    result = prof("stat", "-e", events, "echo", "ran", status=125)
    assert "x86-64 has four. Name fewer calls:" in result.stderr and not result.stdout


def test_a_program_that_cannot_wait_is_refused_before_it_runs(prof, compiled):
    script = prof.folder / "script"
    script.write_text("#!/bin/sh\necho ran\n")
    script.chmod(0o755)
    for program, words in [(script, "is a script"), ("nonesuch", "cannot run nonesuch"),
                           (example(compiled, "-static-pie"), "attach with -p")]:
        result = prof("stat", "-e", "calls:malloc", program, status=None)
        assert result.returncode and words in result.stderr and not result.stdout


def test_the_command_is_not_traced_and_finds_all_as_it_was_given(prof):
    shell = "env; ls /proc/$$/fd; grep TracerPid /proc/$$/status; tr -d '\\0' </proc/$$/environ"
    for env in {}, {"LD_PRELOAD": ""}:
        _, plain = count(prof, "task-clock", "sh", "-c", shell, env=env)
        assert "TracerPid:\t0" in plain
        assert count(prof, "calls:malloc", "sh", "-c", shell, env=env)[1] == plain


def test_a_sanitized_program_still_starts(prof, compiled):
    program = example(compiled, "-fsanitize=address")
    assert count(prof, "calls:krava_g", program, 6)[0]["totals"]["calls:krava_g"] == exactly(6)


def test_the_calls_of_a_running_process_are_counted(prof):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as cat:
        cat.stdin.write(b"x")
        cat.stdout.read(1)
        ends = [f"/proc/{os.getpid()}/fd/{end.fileno()}" for end in (cat.stdin, cat.stdout)]
        talk = f"for i in 1 2 3 4 5; do echo >{ends[0]}; head -c1 {ends[1]}; done"
        counts, _ = count(prof, "calls:write", "-p", cat.pid, "--", "sh", "-c", talk)
    assert counts["totals"]["calls:write"] == exactly(5)


def test_the_report_gives_the_cost_of_one_call(prof, compiled):
    prof("record", "-e", "calls:krava_g", example(compiled), 600)
    report = prof.report("--parent", "krava_g")
    [cost] = report["calls"]
    assert (cost["sym"], cost["calls"]) == ("krava_g", 600)
    weight = by_key(report["parents"], "parent")["krava_g"]["weight"]
    assert weight and cost["each"] == pytest.approx(weight / 600, rel=1e-3)
    assert "One call of krava_g: " in prof("report", "--parent", "krava_g").stdout
    assert "calls" not in prof.report("--time", "0,0.1")  # the counts are of the whole run
