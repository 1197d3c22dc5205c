"""Shares are true on programs that were not written for a profiler: tests/workloads/known/."""
import json
import subprocess
from itertools import groupby
from statistics import median

import pytest
from harness import FULL, assert_share, by_key, repeats

FLAGS = ("-O2", "-g", "-pthread")
LOOP_SIZES = range(3000, 8000, 750)  # for rounds of about 60 to 150 µs
REQUEST_PARTS = {"parse": 37.5, "reply": 12.5, "housekeeping": 50}


def parents(prof, *patterns, options=()):
    words = [word for pattern in patterns for word in ("-p", pattern)]
    return by_key(prof.report(*words, *options)["parents"], "parent")


def standard_errors(row, truth):
    return abs(row["total"] - truth) / (row["margin"] / 1.96)


def weights(prof):
    rows = map(json.loads, prof("export", "-f", "rows").stdout.splitlines())
    return {row["weight"] for row in rows if row["stack"][0] != "[unsampled]"}


@pytest.mark.parametrize("length", [1001001, *([50000, 500000, 1000000, 2000000] if FULL else [])])
def test_a_regular_loop_does_not_keep_step(prof, compiled, length):
    program = compiled("known/rounds.c", *FLAGS)
    errors = []
    for _ in range(repeats(2, 5)):
        prof("record", program, length, 1)
        row = parents(prof, "fifth", options=("--ignore", "[unsampled]"))["fifth"]
        errors.append(standard_errors(row, 20))
    assert sorted(errors)[-2] < 5  # one period in a hundred does fit the loop


@pytest.mark.parametrize("shape, old_kernel", [
    ("kernel", False), pytest.param("kernel", True, marks=pytest.mark.full),
    pytest.param("deep", False, marks=pytest.mark.full),
    pytest.param("sleeps", False, marks=pytest.mark.full)])
def test_the_cost_of_ticks_does_not_steer_them(ordinary_prof, compiled, shape, old_kernel):
    """Chance gives a median error of 1.5 points."""
    program = compiled("regular_loop.c", *FLAGS)
    preload = compiled("old_kernel.c", "-O2", "-shared", "-fPIC") if old_kernel else ""

    def error(size):
        done = ordinary_prof("record", "-e", "task-clock", program, size, 20000, shape,
                             env={"LD_PRELOAD": str(preload)})
        return abs(parents(ordinary_prof, "compute")["compute"]["total"] - float(done.stdout))
    assert median(map(error, LOOP_SIZES)) < 5


def dithered_samples(prof, compiled, *options):
    """Not every run is dithered: the loop may keep step with both periods, or with neither."""
    for size in LOOP_SIZES:
        prof("record", "-e", "task-clock", *options, compiled("regular_loop.c", *FLAGS), size,
             40000, "deep")
        rows = map(json.loads, prof("export", "-f", "rows").stdout.splitlines())
        samples = [row["weight"] for row in rows if row["stack"][0] != "[unsampled]"]
        if len(list(groupby(samples))) > 100:
            return samples
    pytest.fail("no run was dithered")


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [(), ("--duration", "600ms")])
def test_dithered_samples_add_up_to_the_count(root_prof, compiled, options):
    sampled = sum(dithered_samples(root_prof, compiled, *options))
    assert sampled == pytest.approx(root_prof.report()["coverage"]["counted"], rel=0.06)


def test_only_c_fixes_the_period(prof, compiled):
    program = compiled("known/rounds.c", *FLAGS)
    seen = []
    for options in ((), (), ("-c", 1000000)):
        prof("record", "-e", "task-clock", "--duration", "100ms", *options, program)
        seen.append(weights(prof))
    assert seen[0] and seen[1] and not seen[0] & seen[1] and seen[2] == {1000000}
    assert all(0.0199 < abs(period / 1001001 - 1) < 0.1601 for period in seen[0] | seen[1])


def test_a_thread_that_stays_in_one_place_gets_both_periods_and_its_count(either_prof, compiled):
    either_prof("record", "-e", "task-clock", "--duration", "600ms",
                compiled("rollup.c", "-O2", "-DUNIT=100000000000"))
    shorter, longer = sorted(weights(either_prof))
    assert shorter < 1001001 < longer and longer - shorter > 150000
    report = either_prof.report()
    assert report["weight"] == pytest.approx(report["coverage"]["counted"], rel=0.06)


@pytest.mark.parametrize("microseconds", [400, pytest.param(1200, marks=pytest.mark.full)])
def test_short_threads_get_their_share(either_prof, compiled, microseconds):
    either_prof("record", "--duration", repeats("1500ms", "10s"),
                compiled("known/requests.c", *FLAGS), microseconds)
    rows = parents(either_prof, *REQUEST_PARTS)
    whole = sum(rows[name]["weight"] for name in REQUEST_PARTS)
    draws = sum(rows[name]["samples"] for name in REQUEST_PARTS) / 3
    for name, truth in REQUEST_PARTS.items():
        assert_share(100 * rows[name]["weight"] / whole, truth, draws, slack=1)


def test_the_kernel_is_part_of_an_ordinary_users_shares(ordinary_prof, compiled):
    prof = ordinary_prof
    truth = float(prof("record", compiled("known/system_calls.c", *FLAGS)).stdout)
    report = prof.report("-p", "compute", "-T")
    rows = by_key(report["parents"], "parent")
    assert standard_errors(rows["compute"], truth) < 5
    if report.get("scope") != "user":
        pytest.skip("kernel.perf_event_paranoid lets everybody sample the kernel")
    unsampled = rows["[unsampled]"]
    assert unsampled["samples"] == 0 and report["weight"] == report["coverage"]["counted"]
    of_thread = by_key(report["thread_parents"], "parent")
    assert of_thread["[unsampled]"]["weight"] == unsampled["weight"]
    assert report["threads"][0]["unsampled"] == unsampled["weight"]
    assert prof.folded()["[unsampled]", "[kernel]"] > 0.9 * unsampled["weight"]
    assert sum(prof.folded().values()) == report["weight"]
    pieces = map(json.loads, prof("export", "-f", "rows").stdout.splitlines())
    assert sum(piece["weight"] for piece in pieces) == report["weight"]
    prof("flamegraph", "-o", "picture.svg")
    assert "[unsampled]" in (prof.folder / "picture.svg").read_text()
    events = json.loads(prof("export", "-f", "trace").stdout)["traceEvents"]
    traced = sum({"B": -1e3, "E": 1e3}[event["ph"]] * event["ts"] for event in events
                 if event["name"] == "[unsampled]")
    assert traced == pytest.approx(unsampled["weight"], rel=0.01)
    busiest = max(prof.report("-s", "cpu")["rows"], key=lambda row: row["samples"])["cpu"]
    on_one_cpu = parents(prof, "compute", options=("--cpu", busiest))
    assert standard_errors(on_one_cpu["compute"], truth) < 5
    halves = [parents(prof, "compute", options=("--time", half)) for half in (",1", "1,")]
    assert sum(half["[unsampled]"]["weight"] for half in halves) == unsampled["weight"]
    assert all(standard_errors(half["compute"], truth) < 5 for half in halves)
    assert parents(prof, "compute", options=("--ignore", "[unsampled]"))["compute"]["total"] > 90


def test_sampling_is_steady_again_after_the_short_threads(prof, compiled):
    rounds = compiled("known/rounds.c", *FLAGS)
    script = f"for i in $(seq 30); do /bin/true; done; exec {rounds} 777777 2"
    prof("record", "-e", "task-clock", "sh", "-c", script)
    names = {thread["name"] for thread in prof.report()["threads"]}
    assert names <= {"sh", "seq", "true", "rounds"}
    row = parents(prof, "fifth", options=("--time", "1.5,", "--ignore", "[unsampled]"))["fifth"]
    assert standard_errors(row, 20) < 5
    draws = row["total"] * (100 - row["total"]) / (row["margin"] / 1.96) ** 2
    assert draws > 0.8 * row["samples"] * 100 / row["total"]  # bursts would give a fifth


def test_patterns_add_up_and_other_options_do_not(prof):
    (prof.folder / "stacks").write_text("main;a;b 3\nmain;a 2\nmain;cute 4\n[cut];c 1\n")
    rows = parents(prof, "a", "b", options=("-i", "stacks", "--ignore", "[cut]"))
    assert {name: row["weight"] for name, row in rows.items()} == {"b": 3, "a": 2, "[other]": 4}
    assert rows["a"]["inclusive"] == pytest.approx(100 * 5 / 9, abs=0.01)
    result = prof("report", "-i", "stacks", "-p", "^[ab]", stderr=subprocess.STDOUT).stdout
    assert "Inclusive" in result and "'^[ab]' matches a, b" in result
    refused = prof("report", "-i", "stacks", "-s", "sym", "-s", "dso", status=2)
    assert "given twice" in refused.stderr


@pytest.mark.full
def test_each_threads_margin_holds_where_bursts_leave_out_the_kernel(ordinary_prof, compiled):
    errors = []
    for _ in range(10):
        lines = ordinary_prof("record", compiled("uneven_rounds.c", *FLAGS)).stdout.splitlines()
        truth = {int(tid): float(share) for tid, share in map(str.split, lines)}
        errors += [standard_errors(row, truth[row["tid"]])
                   for row in ordinary_prof.report("-p", "work", "-T")["thread_parents"]
                   if row["parent"] == "work"]
    assert len(errors) == 40 and sum(error > 1.96 for error in errors) <= 8
