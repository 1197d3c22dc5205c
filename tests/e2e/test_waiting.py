"""--off-cpu, against programs that time their own waits."""
import gzip
import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import draw, show, texts
from harness import by_key, repeats

MS = 1_000_000
STATES = ("running", "blocked", "preempted")


@pytest.fixture(scope="module")
def waiting(compiled):
    """Its steps are called through pointers, so one that left by a tail call would leave no trace
    from which to restore it."""
    return compiled("waiting.c", "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls")


def record(prof, *arguments):
    """The nanoseconds that the program measured, by thread and function."""
    lines = prof("record", "--off-cpu", *arguments).stdout.splitlines()
    return {(thread, function): int(spent) for thread, function, spent in map(str.split, lines)}


def states(prof, *arguments, status="exact"):
    threads = prof.report(*arguments)["threads"]
    assert {thread["counts"][state]["status"] for thread in threads for state in STATES} == {status}
    return {thread["name"]: {state: thread["counts"][state]["value"] for state in STATES}
            for thread in threads}


def time_under(prof, event, *arguments):
    """By thread and by each function on the stack."""
    found = Counter()
    for stack, weight in prof.folded("-e", event, "--threads", *arguments).items():
        for function in set(stack[1:]):
            found[stack[0].rsplit("-", 1)[0], function] += weight
    return found


def near(found, expected, part=0.05):
    return abs(found - expected) <= part * expected + 10 * MS


@pytest.mark.sanitize
@pytest.mark.parametrize("scene", ["sleeps", "mutex", "pipe"])
def test_waits_have_their_stacks_and_lengths(root_prof, waiting, scene):
    truth = record(root_prof, waiting, scene, repeats(12, 100))
    off_cpu, wall = time_under(root_prof, "off-cpu"), time_under(root_prof, "wall")
    for key, spent in truth.items():
        if key[1] != "spin":
            assert near(off_cpu[key], spent) and near(wall[key], spent), key
    tids = {thread["name"]: thread["tid"] for thread in root_prof.report()["threads"]}
    for name, spent in states(root_prof).items():
        waited = sum(root_prof.folded("-e", "off-cpu", "--tid", tids[name]).values())
        assert waited == spent["blocked"] + spent["preempted"]
    totals = root_prof.report()["totals"]
    assert sum(root_prof.folded("-e", "off-cpu").values()) == (
        totals["blocked"]["value"] + totals["preempted"]["value"])

    parents = root_prof.report("-e", "off-cpu", "-p", "^(.*_nap|.*_lock|await_byte)$")["parents"]
    assert {row["margin"] for row in parents} == {0}
    assert not any("schedule" in stack[-1] for stack in root_prof.folded("-e", "off-cpu"))


@pytest.mark.parametrize("events", ["task-clock", "page-faults"])
def test_wall_adds_running_to_waiting_whatever_is_sampled(root_prof, waiting, events):
    truth = record(root_prof, "-e", events, waiting, "sleeps", 15)
    off_cpu, wall = time_under(root_prof, "off-cpu"), time_under(root_prof, "wall")
    spin = "napper", "spin"
    assert 0.5 * 150 * MS < wall[spin] - off_cpu[spin] <= truth[spin] - off_cpu[spin] + 20 * MS
    report = root_prof.report("-e", "wall", "--comm", "napper", "-p", "_nap$|^spin$")
    row = by_key(report["parents"], "parent")["long_nap"]
    assert abs(row["total"] - 100 * truth["napper", "long_nap"] / sum(truth.values())) < 8
    assert 0 < row["margin"] < 5


@pytest.mark.sanitize
def test_any_user_gets_the_states(ordinary_prof, waiting):
    truth = record(ordinary_prof, waiting, "pipe", 10)
    found = states(ordinary_prof)
    for name in "reader", "writer":
        spent = sum(value for key, value in truth.items() if key[0] == name)
        assert found[name]["blocked"] > 0.7 * spent
        assert spent <= sum(found[name].values()) <= sum(found["waiting"].values())
    stacks = time_under(ordinary_prof, "off-cpu")
    assert stacks["reader", "await_byte"] > 0.7 * truth["reader", "await_byte"]
    text = ordinary_prof("report", "-T").stdout
    assert all(state in text for state in STATES)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
        assert "as root" in text and "who ended" in " ".join(text.split())
        assert "as root" in ordinary_prof("report", "-e", "wall", status=1).stderr


def test_threads_that_share_a_cpu_are_preempted(root_prof, waiting):
    truth = record(root_prof, waiting, "crowd", 15)
    found, off_cpu = states(root_prof), time_under(root_prof, "off-cpu")
    for name in "first", "second":
        assert found[name]["running"] > 140 * MS and found[name]["preempted"] > 50 * MS
        assert found[name]["blocked"] < 0.3 * truth[name, "spin"]
        assert near(off_cpu[name, "spin"] + found[name]["running"], truth[name, "spin"], 0.1)
        assert off_cpu[name, "[preempted]"] >= 0.9 * off_cpu[name, "spin"]


@pytest.fixture
def stuck(waiting):
    with subprocess.Popen([waiting, "stuck", "0"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
        while not all("(sleeping)" in (task / "status").read_text() for task in tasks):
            time.sleep(0.01)
        yield process.pid, max(int(task.name) for task in tasks if task.name != str(process.pid))
        process.kill()


@pytest.mark.sanitize
@pytest.mark.parametrize("how", ["-p", "-t", "untraced"])
def test_a_wait_that_outlasts_the_recording_counts(root_prof, stuck, how):
    subject = {"-p": ["-p", stuck[0]], "-t": ["-t", stuck[1]],
               "untraced": ["--counts", "off", "-p", stuck[0]]}[how]
    record(root_prof, *subject, "--duration", "500ms")
    spent = states(root_prof)["stuck"]
    assert spent["blocked"] > 400 * MS
    assert time_under(root_prof, "off-cpu")["stuck", "await_byte"] > 0.8 * spent["blocked"]
    part = time_under(root_prof, "off-cpu", "--time", "0.35,0.45")
    assert 50 * MS < part["stuck", "await_byte"] <= 100 * MS


def test_a_wait_that_began_in_a_pause_has_its_stack(root_prof, waiting):
    root_prof("record", "--off-cpu", "-D", "1000", "--duration", "300ms", waiting, "stuck", 0)
    blocked = states(root_prof)["stuck"]["blocked"]
    assert 100 * MS < blocked < 1000 * MS
    assert near(time_under(root_prof, "off-cpu")["stuck", "await_byte"], blocked)


def test_the_file_does_not_grow_with_the_switches(prof, waiting):
    record(prof, "-F", 10, waiting, "pingpong", 30000)
    assert (prof.folder / "prof.data").stat().st_size < 120_000  # for 120,000 switch records


@pytest.mark.sanitize
def test_lost_records_are_told_and_never_add_time(root_prof, waiting):
    command = f"echo; read line; exec {waiting} pingpong 5000"
    with root_prof.start("record", "--off-cpu", "--counts", "off", "-m", 8, "sh", "-c", command,
                         stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        os.kill(process.pid, signal.SIGCONT)
        assert "switch records lost" in process.communicate(timeout=60)[1]
    report = root_prof.report()
    assert report["losses"]["switches"] > 10000 and report["losses"]["wait_stacks"] > 5000
    assert {report["totals"][state]["status"] for state in STATES} == {"incomplete"}
    assert "unbalanced" not in report


def test_diff_and_exports(root_prof, waiting):
    record(root_prof, waiting, "sleeps", 10)
    record(root_prof, waiting, "pipe", 10)
    for event in "off-cpu", "wall":
        weight = sum(root_prof.folded("-e", event).values())
        rows = root_prof("export", "-f", "rows", "-e", event).stdout.splitlines()
        assert sum(row["weight"] for row in map(json.loads, rows)
                   if row["event"] == event) == weight
        profiles = json.loads(root_prof("export", "-f", "speedscope", "-e", event).stdout)
        assert max(sum(lane["weights"]) for lane in profiles["profiles"]) <= weight
        root_prof("export", "-f", "pprof", "-e", event, "-o", "out.pb.gz")
        pprof = gzip.decompress((root_prof.folder / "out.pb.gz").read_bytes())
        assert event.replace("-", "_").encode() in pprof and b"await_byte" in pprof
        root_prof("flamegraph", "-e", event)
        assert "await_byte" in (root_prof.folder / "flamegraph.svg").read_text()
        rows = json.loads(root_prof("diff", "--json", "-e", event).stdout)["rows"]
        assert any("pipe" in row["sym"] and row["verdict"] == "grew" for row in rows)


def test_the_timeline_shows_the_states(root_prof, stuck, browser):
    record(root_prof, "-t", stuck[1], "--duration", "500ms")
    draw(root_prof, "cpu.html")
    page = show(browser, root_prof.folder / "cpu.html")
    assert texts(page, ".states span") == ["running", "preempted", "blocked"]
    assert page.getAttribute(".track .blocked", "d").count("v100.0") > 100
    draw(root_prof, "off.html", "-e", "off-cpu")
    page = show(browser, root_prof.folder / "off.html")
    for name, value in ("#from", "0.35"), ("#to", "0.45"):
        page.fill(name, value)
        page.press(name, "Enter")
    assert texts(page, "#selection")[0].startswith("100.00 ms")


def test_chosen_cpus_are_refused(prof):
    assert "-C" in prof("record", "--off-cpu", "-C", 0, "true", status=None).stderr
    assert not (prof.folder / "prof.data").exists()


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="it needs two CPUs")
def test_a_starved_server_does_not_seem_to_wait_for_its_client(either_prof, compiled):
    program = compiled("served.c", "-O2", "-g")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          **either_prof.options) as server:
        server.stdout.readline()
        recorder = either_prof.start("record", "--off-cpu", "-p", server.pid)
        while not (either_prof.folder / "prof.data").exists():
            time.sleep(0.01)
        server.stdin.close()
        truth = int(server.stdout.readline())
    recorder.communicate()
    report = either_prof.report("--waits")
    delayed = sum(row["total"] for row in report["waits"] if row["kind"] == "no free CPU")
    assert truth > 200 * MS and 0.8 * truth < delayed < 1.2 * truth
    assert report["totals"]["preempted"]["value"] == delayed


def test_a_wait_that_outlasts_the_recording_has_not_ended(either_prof):
    either_prof("record", "--off-cpu", "--duration", "300ms", "sleep", 5)
    longest = max(either_prof.report("--waits")["waits"], key=lambda row: row["total"])
    assert longest["ended_by"] == {"not_woken": 100}
