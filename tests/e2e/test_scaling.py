"""--latency, --waits, --timeline and --processes, on programs whose cause of slowness is known."""
import csv
import glob
import io
import json
import os
import re
import subprocess
from collections import Counter

import pytest
from harness import NOBODY, ROOT, by_key, required
from scaling import FLAGS, MS, first_screen, shares, wait_row
from scaling import lock_holder_fixture, stages_fixture  # noqa: F401


@pytest.fixture(scope="module")
def phases(compiled):
    return compiled("known/phases.c", *FLAGS)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_a_serial_phase_is_half_of_the_elapsed_time(either_prof, phases):
    prof = either_prof
    prof("record", phases)
    report = prof.report("--latency")
    assert report["samples"] == prof.report()["samples"]
    assert abs(shares(prof)["load"] - 100 / 3) < 5
    assert abs(shares(prof, "--latency")["load"] - 50) < 5
    assert abs(report["parallelism"]["mean"] - 1.5) < 0.15
    assert abs(report["weight"] / report["parallelism"]["elapsed"] - 1) < 0.01
    assert all(abs(share - 50) < 12 for share in report["parallelism"]["histogram"][1:3])
    assert "load is 3" in first_screen(prof) and "--latency" in first_screen(prof)

    parents = by_key(prof.report("--latency", "-p", "^(load|crunch)$")["parents"], "parent")
    assert abs(parents["load"]["total"] - parents["crunch"]["total"]) < 10
    assert sum(prof.folded("--latency").values()) == report["weight"]
    assert prof.report("--latency", "--time", "1.2,1.8")["parallelism"]["mean"] > 1.7
    changes = json.loads(prof("diff", "--json", "--latency", "-p", "^(load|crunch)$",
                              "--old-time", ",0.9", "--new-time", "1.1,").stdout)
    assert {row["parent"]: row["verdict"] for row in changes["rows"]}["load"] == "shrank"

    main, second = prof.report("--timeline")["timeline"]["lanes"]
    middle = len(main["busy"]) // 2
    assert sum(main["busy"]) > 1.7 * middle and not any(second["busy"][:middle - 2])
    assert sum(second["busy"][middle:]) > 0.8 * middle
    assert "█" in first_screen(prof, "--timeline")


def test_a_thread_that_comes_and_goes_overlaps_with_a_busy_one(prof):
    """It runs for 40% of the time, in spells about as long as the period."""
    samples = sorted([(step, 0, "busy") for step in range(1, 1001)]
                     + [(step * 2.5, 1, "brief") for step in range(1, 401)])
    (prof.folder / "script").write_text("".join(
        f"app {10 + cpu} [00{cpu}] {100 + time / 1000:.6f}: {MS} task-clock:\n"
        f"\t0 {name} (/app)\n\n" for time, cpu, name in samples))
    elapsed = shares(prof, "-i", "script", "--latency")
    assert [elapsed["busy"], elapsed["brief"]] == pytest.approx([80, 20], abs=1)
    histogram = prof.report("-i", "script", "--latency")["parallelism"]["histogram"]
    assert histogram == pytest.approx([0, 60, 40], abs=1)


def test_idle_time_is_measured_time(prof):
    prof("record", "-D", 300, "sleep", 0.6)
    report = prof.report("--latency")
    assert abs(report["parallelism"]["elapsed"] - 300 * MS) < 150 * MS
    assert shares(prof, "--latency")["[idle]"] > 95

    prof("record", "-D", 500, "--rotate", "200ms", "-o", "part", "sleep", 0.8)
    inputs = [word for path in sorted(prof.folder.glob("part.*Z")) for word in ("-i", path)]
    assert abs(prof.report("--latency", *inputs)["parallelism"]["elapsed"] - 300 * MS) < 150 * MS


@pytest.mark.sanitize
@pytest.mark.parametrize("weighting", ["--latency", "--critical-path"])
def test_idle_time_and_waits_are_no_samples(root_prof, compiled, weighting):
    prof = root_prof
    (prof.folder / "nap.c").write_text(
        "#include <unistd.h>\nint main(void) {\n    usleep(300000);\n    return 0;\n}\n")
    prof("record", "--off-cpu", "-c", 1000 * MS, compiled(prof.folder / "nap.c", *FLAGS))
    assert prof.report()["samples"] == 0
    report = prof.report(weighting, "-g")
    assert report["samples"] == sum(row["samples"] for row in report["rows"]) == 0
    assert report["weight"] > 290 * MS
    name = "[idle]" if weighting == "--latency" else "main"
    assert shares(prof, weighting)[name] > 90
    assert all(name in prof("report", weighting, *tree).stdout for tree in ([], ["-g"]))
    assert "no samples" not in prof("flamegraph", weighting, "-o", "nap.svg").stderr
    if name == "main":
        assert "100.00%" in next(line for line in prof("annotate", "-e", "critical-path", "main")
                                 .stdout.splitlines() if "usleep(" in line)


@pytest.mark.sanitize
def test_the_holder_of_a_lock_is_blamed(root_prof, lock_holder):
    root_prof("record", "--off-cpu", lock_holder)
    report = root_prof.report("--waits")
    row = wait_row(report, "lookup", "lock")
    assert row["count"] == 20 and 700 * MS < row["total"] <= 20 * row["longest"]
    assert [(waker["name"], waker["sym"], waker["share"]) for waker in row["wakers"]] == [
        ("writer", "compact", 100)]
    assert report["waits"][0] == row and wait_row(report, "logger", "sleep")["count"] == 1
    for state in "preempted", "blocked":
        rows = [row for row in report["waits"]
                if (row["kind"] in ("no free CPU", "profiler")) == (state == "preempted")]
        assert sum(row["total"] for row in rows) == report["totals"][state]["value"]
    assert "woken by writer" in first_screen(root_prof, "--waits")
    table = list(csv.DictReader(io.StringIO(root_prof("report", "--waits", "-t", ",").stdout)))
    assert (table[0]["Function"], table[0]["Waker function"]) == ("lookup", "compact")
    assert wait_row(root_prof.report("--waits", "--time", "0.2,0.4"), "lookup", "lock")["count"] < 8
    assert {row["sym"] for row in root_prof.report("--waits", "--comm", "logger")["waits"]} == {
        "logger"}

    path = shares(root_prof, "--critical-path")
    assert path["compact"] > 90 and path["logger"] < 1
    assert root_prof.report("--critical-path")["critical_path"]["unknown"] == 0


@pytest.mark.sanitize
@pytest.mark.parametrize("pointers", [[], ["-fno-omit-frame-pointer"]])
def test_an_ordinary_user_gets_the_row_without_the_waker(ordinary_prof, compiled, pointers):
    """/proc does not give the frame pointer, by which the tables then find each caller."""
    prof = ordinary_prof
    program = compiled("known/lock_holder.c", *FLAGS, *pointers)
    assert "as root" in prof("record", "--off-cpu", program).stderr
    row = wait_row(prof.report("--waits"), "lookup", "lock")
    assert row["count"] == 20 and row["total"] > 700 * MS and row["wakers"] == []
    stacks = [stack for stack in prof.folded("-e", "off-cpu") if "lookup" in stack]
    assert stacks and all(stack[0] == "_start" and "main" in stack for stack in stacks)

    path = prof.report("--critical-path")["critical_path"]
    assert path["unknown"] >= path["guessed"] > 85
    assert "a guess" in " ".join(first_screen(prof, "--critical-path").split())
    path = shares(prof, "--critical-path")
    assert path["compact"] > 85 and path["logger"] < 1


def test_the_allocators_lock_is_named(root_prof, compiled):
    root_prof("record", "--off-cpu", "env", "MALLOC_ARENA_MAX=1", compiled("allocators.c", *FLAGS))
    kinds = {row["kind"] for row in root_prof.report("--waits")["waits"]
             if row["sym"] == "allocates"}
    assert "malloc lock" in kinds and "lock" not in kinds


def test_a_timerfd_is_no_child(root_prof):
    root_prof("record", "--off-cpu", "/usr/bin/python3", "-c", """if True:
        import ctypes, os
        libc = ctypes.CDLL(None)
        timer = libc.timerfd_create(1, 0)
        libc.timerfd_settime(timer, 0, (ctypes.c_long * 4)(0, 0, 0, 200_000_000), None)
        os.read(timer, 8)""")
    rows = root_prof.report("--waits")["waits"]
    assert "I/O" in [row["kind"] for row in rows if row["longest"] > 100 * MS]


def test_a_timer_is_blamed_on_no_thread(root_prof, stages):
    """The ticker shares its one CPU with a busy thread, which every timer interrupts."""
    cpu = min(os.sched_getaffinity(0))
    root_prof("record", "--off-cpu", "taskset", "-c", cpu, stages, 1, 300000, 0, 0)
    row = wait_row(root_prof.report("--waits"), "tick", "sleep")
    assert row["ended_by"]["interrupt"] > 0
    assert row["ended_by"]["interrupt"] + row["ended_by"].get("outside", 0) > 85
    assert "parser" not in [waker["name"] for waker in row["wakers"]]


@pytest.mark.parametrize("option, file, remedy", [
    ("--waits", "v1.data", "prof record --off-cpu"),
    ("--critical-path", "v1.data", "prof record --off-cpu"),
    ("--latency", "v1.counts.data", "prof record COMMAND"),
    ("--latency", "v1.task-clock.folded", "prof record COMMAND"),
    ("--timeline", "v1.task-clock.folded", "prof record COMMAND"),
    ("--processes", "v1.task-clock.folded", "prof record COMMAND")])
def test_what_is_missing_comes_with_its_command(prof, option, file, remedy):
    path = ROOT / "tests" / "golden" / "recordings" / file
    assert remedy in prof("report", option, "-i", path, status=1).stderr


def test_chromium_reads_the_trace(root_prof, lock_holder):
    root_prof("record", "--off-cpu", lock_holder)
    root_prof("export", "-f", "trace", "-o", "trace.json")
    read = subprocess.run(["node", ROOT / "tests" / "e2e" / "read_trace.mjs", required("chromium"),
                           root_prof.folder / "trace.json"], check=True, capture_output=True)
    model = json.loads(read.stdout)
    assert model["slices"]["writer"]["compact"] > 700
    assert model["slices"]["lock_holder"]["[wait: lock]"] > 700
    assert model["arrows"].count(["writer", "lock_holder"]) >= 20
    assert ["lock_holder", "logger"] in model["arrows"]
    assert ["logger", "lock_holder"] not in model["arrows"]


def test_a_trace_has_the_time_of_threads_that_run_in_snatches(root_prof):
    (root_prof.folder / "noise").write_bytes(os.urandom(8_000_000))
    root_prof("record", "--off-cpu", "sh", "-c", "cat noise | gzip -1 | gzip -d | sha256sum")
    events = json.loads(root_prof("export", "-f", "trace").stdout)["traceEvents"]
    opened, last, running = {}, {}, Counter()
    for event in (event for event in events if event["ph"] in "BE"):
        tid, stack = event["tid"], opened.setdefault(event["tid"], [])
        assert event["ts"] >= last.get(tid, 0)
        if stack and not stack[-1].startswith("[wait: "):
            running[tid] += 1000 * (event["ts"] - last[tid])
        last[tid] = event["ts"]
        stack.append(event["name"]) if event["ph"] == "B" else stack.pop()
    for row in root_prof.report("-s", "tid")["rows"]:
        assert running[row["tid"]] == pytest.approx(row["weight"], rel=0.1, abs=4 * MS)
    busy = [event["args"]["task-clock"] for event in events if event["ph"] == "C"]
    assert 0.5 < max(busy) <= os.cpu_count()


@pytest.mark.full
def test_xz_with_one_block_is_serial(either_prof):
    prof = either_prof
    (prof.folder / "words").write_bytes(os.urandom(500_000).hex().encode())
    prof("record", "--off-cpu", "sh", "-c", f"exec {required('xz')} -T2 <words >/dev/null")
    assert prof.report("--latency")["parallelism"]["mean"] < 1.1
    assert "Parallelism: " in first_screen(prof, "--latency")
    assert "lzma_code" in first_screen(prof, "--waits")
    report = prof.report("--critical-path", "-s", "tid")
    assert report["rows"][0]["tid"] != report["critical_path"]["last_tid"]


@pytest.mark.full
def test_postgresql_under_a_table_lock(either_prof):
    programs = max(glob.glob("/usr/lib/postgresql/*/bin"), default=None)
    if not programs:
        pytest.skip("postgresql is not installed")
    prof, folder = either_prof, either_prof.folder
    env = {"PATH": f"{programs}:{os.environ['PATH']}", "PGHOST": str(folder), "PGUSER": "test",
           "PGDATABASE": "postgres"}
    owner = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}

    def run(script):
        subprocess.run(script, shell=True, check=True, cwd=folder, env=env, **owner)

    run(f"""initdb -N -U test data && pg_ctl -D data -l log -o "-F -h '' -k {folder}" -w start""")
    try:
        server = (folder / "data" / "postmaster.pid").read_text().split()[0]
        prof("record", "--off-cpu", "-p", server, "--tree", "sh", "-c", """
            psql -c 'create table t (n int)'
            psql -c 'begin' -c 'lock t' -c '\\! touch held' -c 'select pg_sleep(1.5)' -c 'commit' &
            until [ -e held ]; do sleep 0.02; done
            psql -c 'select * from t' & psql -c 'select * from t'
            wait""", env=env)
    finally:
        run("pg_ctl -D data -m immediate stop")
    report = prof.report("--waits")
    [row] = [row for row in report["waits"] if row["kind"] == "lock" and row["total"] > 1000 * MS]
    screen = first_screen(prof, "--waits")
    assert "LockAcquire" in screen and "checkpointer" in prof("report", "--processes").stdout
    if "user" not in prof.options and os.geteuid() == 0:
        assert row["wakers"][0]["name"] == "postgres" and "ProcLockWakeup" in screen


def test_unsampled_time_is_its_threads_and_not_idle(ordinary_prof):
    prof = ordinary_prof
    prof("record", "sh", "-c",
         "sleep 0.6; dd if=/dev/zero of=/dev/null bs=64k count=50000")
    stacks = prof.folded("--latency", "--comm", "dd")
    kernel = "[unsampled]", "[kernel]"
    assert stacks[kernel] > 0.8 * prof.folded("--latency")[kernel]
    assert set(prof.folded("--latency", "--comm", "[idle]")) == {("[idle]",)}
    asleep = prof.report("--latency", "--time", "0.3,0.45")  # between two looks at CPU times
    assert asleep["parallelism"]["cpu_time"] == 0 and len(asleep["rows"]) == 1
    table = prof("report", "--latency", "-T", "-t", ",").stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["TID"]]
    assert sum(float(row["Share"] or 0) for row in rows) == pytest.approx(100, abs=0.1)
    assert "unfiltered" in prof("report", "--latency", "--comm", "dd").stdout


def test_a_pprof_export_keeps_its_number_of_samples(root_prof):
    root_prof("record", "--off-cpu", "sh", "-c", "sleep 0.1; seq 1000000 | cksum")
    root_prof("export", "--critical-path", "-f", "pprof", "-o", "path.pprof")
    given, read = root_prof.report("--critical-path"), root_prof.report("-i", "path.pprof")
    assert (read["samples"], read["weight"]) == (given["samples"], given["weight"])


@pytest.mark.sanitize
@pytest.mark.parametrize("backwards", [False, True])
def test_a_wait_over_several_files_is_one_wait(root_prof, backwards):
    root_prof("record", "--off-cpu", "--rotate", "200ms", "-o", "part", "sh", "-c",
              "timeout 0.7 cksum /dev/zero; true")
    files = [argument for file in sorted(root_prof.folder.glob("part.*Z"), reverse=backwards)
             for argument in ("-i", file)]
    waits = root_prof.report("--waits", "--comm", "sh", *files)["waits"]
    row = max(waits, key=lambda row: row["total"])
    assert len(files) >= 8 and (row["kind"], row["count"]) == ("child", 1)
    assert row["longest"] == row["total"] > 700 * MS and row["wakers"][0]["share"] == 100


KERNEL_SLEEP_USER = """
use Time::HiRes qw(time sleep);
open RANDOM, "</dev/urandom";
for ($end = time + 0.6; time < $end;) { sysread RANDOM, $bytes, 1 << 20 }
sleep 0.9;
for ($end = time + 0.5; time < $end;) { $sum += $_ for 1 .. 10000 }
"""


@pytest.mark.parametrize("options, weightings", [
    ((), [(), ("--latency",)]), (("--off-cpu",), [(), ("--latency",), ("--critical-path",)])])
def test_kernel_time_is_told_from_sleep_without_samples(ordinary_prof, options, weightings):
    prof = ordinary_prof
    prof("record", *options, "perl", "-e", KERNEL_SLEEP_USER)
    for weighting in weightings:
        kernel, asleep, user = (
            prof.folded(*weighting, "--time", times).get(("[unsampled]", "[kernel]"), 0)
            for times in ("0.1,0.5", "0.95,1.25", "1.65,1.95"))
        assert kernel > 250 * MS and asleep < 15 * MS and user < 60 * MS


def test_a_recording_with_no_sample_has_its_tables(ordinary_prof):
    prof = ordinary_prof
    prof("record", "-c", 5 * MS, "--duration", "300ms", "dd", "if=/dev/urandom", "of=/dev/null",
         "bs=64M")
    only = ("--focus", "[unsampled]")
    assert prof.report(*only)["samples"] == 0
    assert "100.00%  [kernel]" in prof("report", "-g", *only).stdout
    prof("script", "-o", "script.txt")
    assert prof.report("-i", "script.txt")["samples"] == prof.report()["samples"]


def test_a_chain_of_callers_has_its_share_of_the_row(root_prof):
    (root_prof.folder / "naps.c").write_text("""#include <unistd.h>
        void nap(int ms) { usleep(ms * 1000); }
        void often(void) { nap(300); }
        void seldom(void) { nap(100); }
        int main() { often(); seldom(); }""")
    subprocess.run(["cc", "naps.c", "-o", "naps"], cwd=root_prof.folder, check=True)
    root_prof("record", "--off-cpu", "./naps")
    chains = re.findall(r"(\d+)% from (\w+) ← main", root_prof("report", "--waits").stdout)
    assert [name for _, name in chains] == ["often", "seldom"] and 65 < int(chains[0][0]) < 85


def test_a_worker_has_the_title_that_it_gave_itself(prof):
    prof("record", required("perl"), "-e",
         'if (fork) { wait } else { $0 = "worker one"; select undef, undef, undef, 0.8 }')
    commands = sorted(row["command"] for row in prof.report("--processes")["processes"])
    assert commands[0].split()[0].endswith("perl") and commands[1].strip() == "worker one"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_kernel_time_beside_a_busy_thread_has_its_elapsed_share(ordinary_prof, compiled):
    program = compiled("known/system_calls.c", *FLAGS)
    ordinary_prof("record", "sh", "-c", f"{program} & {program}; wait")
    of_cpu, elapsed = shares(ordinary_prof), shares(ordinary_prof, "--latency")
    assert abs(elapsed["compute"] - of_cpu["compute"]) < 6


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_a_serial_phase_in_the_kernel_is_not_idle(ordinary_prof):
    spin = "timeout 0.7 sh -c 'while :; do :; done'"
    ordinary_prof("record", "sh", "-c",
                  f"timeout 0.7 dd if=/dev/urandom of=/dev/null bs=1M; {spin} & {spin}; wait")
    assert shares(ordinary_prof, "--latency")["[idle]"] < 10
