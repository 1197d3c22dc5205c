"""Multiplexing, vendors' names, tracepoints and advice, on a PMU with seven counters."""
import json

import pytest
from harness import by_key

SEVEN = ["cycles", "instructions", "instructions:u", "instructions:k", "cycles:u", "cycles:k", "r8"]
TWELVE = SEVEN + ["r8:u", "INST_RETIRED:u", "arm_ac57::inst_retired", "cpu/event=0x8/u",
                  "armv8_pmuv3/inst_retired/u"]
LOOPS = 91_000_000


@pytest.fixture(scope="module", params=["new", pytest.param("old", marks=pytest.mark.full)])
def output(request, guest):
    guest.compile("three_bare.c", "-O0", name="three")
    seven, twelve = ",".join(SEVEN), ",".join(TWELVE)
    return guest.run(f"""
        section "seven notes"; prof record -e {seven} ./three
        section seven; prof report --json
        section fixed; prof record -c 1000000 -e {seven} ./three 100000
        section twelve; prof stat --json -e {twelve} ./three 4000000
        section "twelve text"; prof stat -e {twelve} ./three
        section repeated; prof stat -r 3 --json -e '{{cycles,INST_RETIRED}}:u' ./three 100000
        section list; prof list --json retired
        mount -t tracefs nodev /sys/kernel/tracing
        section tracepoints; prof stat --json -e sched:sched_process_fork ./three 1
        section forks; prof record -q -e SCHED:sched_process_f* ./three 1; prof report --json
        section doctor; prof doctor --json
        sysctl -qw kernel.perf_event_paranoid=2
        section "level 2"; as_user prof stat --json -e cycles,cs,sched:sched_switch ./three 1
        section "doctor 2"; as_user prof doctor --json
        sysctl -qw kernel.perf_event_paranoid=3
        for command in 'stat true' 'record -o user.data true' list doctor; do
            section "level 3 ${{command%% *}}"; as_user prof $command || echo "status $?"
        done
    """, request.param)


def test_seven_events_stay_exact_beside_the_sampler(output):
    report = json.loads(output["seven"])
    assert "task-clock is sampled instead of cycles" in output["seven notes"]
    assert report["event"] == "task-clock" and report["samples"] > 50
    for counts in [report["totals"]] + [thread["counts"] for thread in report["threads"]]:
        assert {counts[event]["status"] for event in SEVEN} == {"exact"}
    assert "leave out -c" in output["fixed"] and "samples of cycles" in output["fixed"]


def test_twelve_events_are_estimated(output):
    totals = json.loads(output["twelve"])["totals"]
    for event in TWELVE:
        assert totals[event]["status"] == "estimated" and 25 < totals[event]["running"] < 90
        if event.endswith("u"):
            assert totals[event]["value"] == pytest.approx(4 * LOOPS, rel=0.05)
    text = output["twelve text"]
    assert "only 7 of the 12" in text and "share of the time" in text and "IPC" in text


def test_a_threads_work_is_the_same_in_every_run(output):
    workers = json.loads(output["repeated"])["threads"][:3]
    counts = [worker["counts"]["INST_RETIRED:u"] for worker in workers]
    assert {(count["stddev"], count["status"]) for count in counts} == {(0, "exact")}
    assert len({c["value"] - turns * 700_000 for c, turns in zip(counts, (8, 4, 1))}) == 1


def test_names_from_libpfm4_sysfs_and_tracefs(output):
    listed = output["list"]
    assert "arm_ac57::INST_RETIRED" in listed and "armv8_pmuv3/inst_retired/" in listed
    assert json.loads(output["tracepoints"])["totals"]["sched:sched_process_fork"]["value"] == 3
    assert json.loads(output["forks"])["samples"] == 3


def test_an_ordinary_user_is_told_what_is_left_out(output):
    totals = json.loads(output["level 2"])["totals"]
    assert totals["cycles"]["scope"] == "user"
    assert totals["cs"]["value"] is None and totals["sched:sched_switch"]["value"] is None
    root, user = (by_key(json.loads(output[key]), "topic") for key in ("doctor", "doctor 2"))
    assert root["hardware counters"]["text"].startswith("7 at once")
    for topic, level in (("kernel", 1), ("whole CPUs", 0)):
        assert root[topic]["status"] == "ok"
        assert user[topic]["remedy"] == f"sudo sysctl kernel.perf_event_paranoid={level}"


@pytest.mark.parametrize("command, status", [("stat", 125), ("record", 125), ("list", 1),
                                             ("doctor", 1)])
def test_level_three_gets_the_right_advice(output, command, status):
    text = output[f"level 3 {command}"]
    assert "perf_event_paranoid=3 forbids" in text and text.endswith(f"status {status}\n")
    assert "sudo sysctl kernel.perf_event_paranoid=2" in text
