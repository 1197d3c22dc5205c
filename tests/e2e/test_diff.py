"""prof diff on live recordings, across a rebuild."""
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOMY, SAMPLES_ONLY, WORKLOADS, repeats, symbol_address


def diff(prof, *arguments):
    return json.loads(prof("diff", "--json", *arguments).stdout)


def test_a_leaf_made_20_percent_slower_is_flagged_and_first(prof, compiled):
    source = (WORKLOADS / "rollup.c").read_text()
    slower = source.replace("krava_c(4 * UNIT", "krava_c(5 * UNIT")  # 5 units become 6
    assert slower != source
    (prof.folder / "slower.c").write_text(slower)
    programs = {"old.data": compiled("rollup.c", "-O2", "-g"),
                "prof.data": compiled(prof.folder / "slower.c", "-O2")}
    # A limit on CPU time fixes the number of samples, however the machine's speed varies. The two
    # take turns on one CPU, so that what a VM's host takes from it is taken from both.
    cpu = max(os.sched_getaffinity(0))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: prof(
            "record", "-o", name, "-F", 14999, *ROOMY, "taskset", "-c", cpu,
            "prlimit", f"--cpu={repeats(2, 3)}", programs[name], 10**9,
            status=128 + signal.SIGKILL), programs))
    (prof.folder / "old.data").rename(prof.folder / "prof.data.old")
    rows = diff(prof)["rows"]
    assert rows[0]["sym"] == "krava_c" and rows[0]["verdict"] == "grew", rows[:5]
    assert rows[0]["old"]["samples"] and rows[0]["dso"] == "slower"
    assert not any(row["changed"] for row in diff(prof, "prof.data", "prof.data")["rows"])


@pytest.mark.sanitize
def test_the_gate_judges_an_exact_total(prof, compiled):
    program = compiled("rollup.c", "-O2", "-no-pie", "-DUNIT=50")
    calls = f"mem:{symbol_address(program, 'krava_g'):#x}:x"
    for rounds in (1000, 1030):
        prof("record", "-e", f"task-clock,{calls}", program, rounds)
    total = diff(prof)["totals"][calls]
    assert total == {"old": {"value": 1000, "status": "exact"},
                     "new": {"value": 1030, "status": "exact"}, "change": 3.0}
    assert "one pair cannot tell" in " ".join(prof("diff").stdout.split())
    assert "within the limit" in prof("diff", "-e", calls, "--fail-above", 3).stderr
    failed = prof("diff", "-e", calls, "--fail-above", "2.9%", status=1)
    assert "rose by 3.00%, from 1,000 to 1,030" in failed.stderr and "+3.00%" in failed.stdout
    prof("diff", "-e", calls, "--fail-above", 0, "prof.data", "prof.data.old")
    prof("diff", "--fail-above", 50, "--focus", "main", status=2)

    whole = (prof.folder / "prof.data").read_bytes()
    (prof.folder / "prof.data").write_bytes(whole[:-1])
    assert "exact" in prof("diff", "-e", calls, "--fail-above", 50, status=1).stderr


@pytest.mark.parametrize("options, script, flaw", [
    ([], "kill -KILL $$", "cut short"), (["--duration", "50ms"], "exec sleep 9", "cut short"),
    (["-D", 50], "sleep 0.2", "paused"), ([], "exit 3", "failed")])
def test_the_gate_passes_no_run_that_did_less(prof, options, script, flaw):
    prof("record", "sh", "-c", "sleep 0.1")
    prof("record", *options, "sh", "-c", script, status=None)
    assert flaw in prof("diff", "-e", "page-faults", "--fail-above", 500, status=1).stderr
    prof("diff", "-e", "page-faults", "--fail-above", 0, "prof.data", "prof.data")


@pytest.mark.sanitize
def test_unlike_or_missing_sides_are_refused(prof):
    prof("record", "-e", "task-clock", "true")
    assert "Record twice" in prof("diff", status=1).stderr
    prof("record", "-e", "page-faults", "true")
    assert "sampled task-clock and the new one page-faults" in prof("diff", status=1).stderr
    merged = prof("report", "-i", "prof.data", "-i", "prof.data.old", status=1)
    assert "prof.data.old sampled task-clock" in merged.stderr


@pytest.mark.parametrize("new, pattern, verdicts", [
    ((125, 100, 747), "f", {"f": "shrank", "[other]": "displaced"}),
    ((125, 100, 790), "f", {"f": "shrank", "[other]": "displaced"}),
    ((600, 100, 740), "f", {"f": "grew", "[other]": "displaced"}),
    ((100, 20, 747), "f|g", {"f": "shrank", "g": "shrank", "[other]": "displaced"}),
    ((745, 0, 355), "f", {"f": "grew", "[other]": "shrank"}),
])
def test_a_row_that_kept_its_cost_is_displaced(prof, new, pattern, verdicts):
    for name, weights in ("old", (255, 100, 745)), ("new", new):
        (prof.folder / name).write_text("f {}\ng {}\nh {}\n".format(*weights))
    rows = diff(prof, "old", "new", "-p", pattern)["rows"]
    assert {row["parent"]: row["verdict"] for row in rows} == verdicts


@pytest.mark.parametrize("renamed", [("app-v2", "libz.so.1"), ("app", "libz.so.2"),
                                     ("app-v2", "libz.so.2")])
def test_a_renamed_object_keeps_its_functions(prof, renamed):
    for name, (program, library) in ("old", ("app", "libz.so.1")), ("new", renamed):
        (prof.folder / name).write_text("".join(
            f"app 1 1.000000: 1 cycles:\n\t10 memcpy@plt (/opt/{path})\n\n" * count
            for path, count in ((program, 300), (library, 100))))
    assert {row["dso"]: row["change"] for row in diff(prof, "old", "new")["rows"]} == dict.fromkeys(
        renamed, 0)


def test_a_longer_run_does_not_turn_a_speedup_round(prof):
    (prof.folder / "old").write_text("f 4000\ng 2000\nh 2000\n")
    (prof.folder / "new").write_text("f 4000\ng 4000\nh 4000\n")
    assert {row["sym"]: row["verdict"] for row in diff(prof, "old", "new")["rows"]} == {
        "f": "shrank", "g": "displaced", "h": "displaced"}


@pytest.mark.parametrize("new, said", [
    ((150, 451, 60), "Together the rest cost 3.2 times as much: they all grew, unless"),
    ((225, 75, 6), "Together they cost 0.50 times as much: they all shrank, unless"),
    ((150, 150, 12), "A displaced share moved only because others did."),
])
def test_steady_rows_whose_cost_moved_are_pointed_out(prof, new, said):
    for name, weights in ("old", (451, 150, 12)), ("new", new):
        (prof.folder / name).write_text("f {}\ng {}\nh {}\n".format(*weights))
    assert said in " ".join(prof("diff", "old", "new").stdout.split())


def test_what_was_not_sampled_is_said_to_blur_the_rows(ordinary_prof, compiled):
    program = compiled("timed_parts.c", "-O2")
    ordinary_prof("record", "sh", "-c", f"{program} 100 0 0; head -c 50M /dev/urandom >/dev/null")
    assert "lower bound" in ordinary_prof("report", "-p", "first").stdout
    ordinary_prof("record", program, 100, 0, 0)
    assert "lower bound" not in ordinary_prof("report", "-p", "first", *SAMPLES_ONLY).stdout
    assert "[unsampled] went from" in ordinary_prof("diff").stdout


def test_a_row_that_lost_share_and_cost_has_not_grown(prof):
    (prof.folder / "old").write_text("f 3001\ng 5500\nh 900\n")
    (prof.folder / "new").write_text("f 15001\ng 4300\nh 10\n")
    assert {row["sym"]: row["verdict"] for row in diff(prof, "old", "new")["rows"]} == {
        "f": "grew", "g": "displaced", "h": "shrank"}


def test_work_after_idle_time_has_grown(prof):
    (prof.folder / "old").write_text("idle 200\n")
    (prof.folder / "new").write_text("idle 80\ndeflate 70\ncrc 50\n")
    rows = json.loads(prof("diff", "--json", "old", "new").stdout)["rows"]
    assert {row["sym"]: row["verdict"] for row in rows} == {
        "deflate": "grew", "crc": "grew", "idle": "shrank"}
