"""More happens than the recorder can keep up with, or it has less to work with."""
import json
import os
import resource
import signal
import subprocess

import pytest
from harness import SAMPLES_ONLY, by_key, repeats, required
from test_survival import child_of, cpu_seconds, wait_until

LOSS_WORDS = {"samples": "samples lost", "task_records": "mapping and thread records lost",
              "count_records": "count records lost", "throttles": "throttlings by the kernel"}


@pytest.fixture
def overload(compiled):
    return compiled("overload.c", "-O2", "-g", "-pthread")


def accounted_report(prof, *messages):
    """The report, once its rows are known to add up and its losses to be stated."""
    report = prof.report("-T")
    for event, total in report["totals"].items():
        rows = [thread["counts"][event]["value"] or 0 for thread in report["threads"]]
        rest = report.get("remainder", {}).get(event, {}).get("value") or 0
        assert total["status"] == "exact" and sum(rows) + rest == total["value"]
    text = prof("report")
    for kind, words in LOSS_WORDS.items():
        count = report["losses"][kind]
        for shown in (*messages, text.stdout + text.stderr):
            assert (f"{count:,} {words}" in shown) == (count > 0)
    return report


@pytest.mark.parametrize("engine", ["auto", "trace"])
def test_a_fork_storm(prof, overload, engine):
    count = repeats(300, 20000)
    result = prof("record", "--counts", engine, overload, "forks", count, timeout=900)
    report = accounted_report(prof, result.stderr)
    if not report["losses"]["count_records"]:
        assert len(report["threads"]) == count + 1


def test_a_parallel_make(prof):
    count = repeats(8, 200)
    for number in range(count):
        (prof.folder / f"f{number}.c").write_text(f"int f(int x) {{ return x / {number + 3}; }}\n")
    targets = [f"f{number}.o" for number in range(count)]
    result = prof("record", "make", "-sj8", "CFLAGS=-O2", *targets, timeout=900)
    report = accounted_report(prof, result.stderr)
    if not any(report["losses"].values()):
        assert sum(thread["name"] == "cc1" for thread in report["threads"]) == count


@pytest.mark.parametrize("pages", [(), ("-m", 4)], ids=["usual", "tiny"])
def test_50_khz_on_two_threads(prof, overload, pages):
    result = prof("record", "-e", "task-clock", "-c", 20000, *pages, overload, "spin",
                  repeats(200, 5000), timeout=120)
    report = accounted_report(prof, result.stderr)
    due = report["totals"]["task-clock"]["value"] / 20000
    assert 0 < report["samples"] + report["lost"] <= due + 10
    assert not report["losses"]["task_records"] and len(report["threads"]) == 2


@pytest.mark.sanitize
def test_a_lost_exec_is_repaired_and_lends_no_names(either_prof, compiled):
    first, other = (compiled("overload.c", "-O2", "-g", "-pthread", "-no-pie", f"-DSPIN={name}")
                    for name in ("spin_first", "spin_other"))
    (either_prof.folder / "other").write_bytes(other.read_bytes())
    (either_prof.folder / "other").chmod(0o755)
    result = either_prof("record", "--counts", "off", "-F", 200, first, "swap", "./other",
                         timeout=60)
    assert "records lost" in result.stderr and "/proc gave" in result.stderr

    seen = {}
    for sample in either_prof("script", *SAMPLES_ONLY).stdout.split("\n\n"):
        for name in ("spin_first", "spin_other"):
            if name in sample:
                assert "_start" in sample
                seen.setdefault(name, []).append(sample.split()[0])
    # At 200 Hz, the first program's 50 ms are 10 samples, and the other's 650 ms are 130.
    assert len(seen["spin_first"]) < 30 and set(seen["spin_first"]) == {"overload"}
    assert len(seen["spin_other"]) > 40 and set(seen["spin_other"]) == {"other"}


def test_a_killed_recording_has_its_losses(prof, overload):
    """After the loss the target writes nothing more, so the kernel never tells of it."""
    script = (f"kill -STOP $PPID; {overload} spin 100; kill -CONT $PPID; kill -STOP $$")
    recorder = prof.start("record", "--counts", "off", "-m", 4, "sh", "-c", script,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: "samples lost" in prof("report", status=None).stdout)
    finally:
        target = child_of(recorder)
        recorder.kill()
        recorder.wait()
        os.kill(target, signal.SIGKILL)
    report = prof.report()
    assert not report["finished"] and report["losses"]["samples"] > 100


def test_an_outrun_recorder_still_writes_and_hears_signals(prof, overload):
    recorder = prof.start("record", "-F", 50000, overload, "spin", 30000,
                          stdout=subprocess.DEVNULL, preexec_fn=lambda: os.nice(5))
    try:
        wait_until((prof.folder / "prof.data").exists)
        target = child_of(recorder)
        wait_until(lambda: prof.report()["samples"] > 0)
        assert cpu_seconds(target) < 30
    finally:
        recorder.terminate()
        messages = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 128 + signal.SIGTERM
    assert accounted_report(prof, messages)["finished"]


@pytest.mark.parametrize("kib", [0, 64])
def test_rings_shrink_to_the_limit_on_locked_memory(ordinary_prof, overload, kib):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (kib << 10, kib << 10))

    if "user" in ordinary_prof.options:  # all of one user's recorders share the kernel's allowance
        ordinary_prof.options["user"] = 2**30 + os.getpid()
    result = ordinary_prof("record", overload, "spin", 150, preexec_fn=limit)
    report = accounted_report(ordinary_prof, result.stderr)
    assert by_key(report["rows"], "sym")["spin"]["total"] > 80
    assert report["stacks"]["whole"] > 0.8 * report["samples"]


def test_a_target_may_leave_the_recorders_cpus(prof, overload):
    cpus = sorted(os.sched_getaffinity(0))
    result = prof("record", "taskset", "-c", cpus[-1], overload, "spin", 100,
                  preexec_fn=lambda: os.sched_setaffinity(0, cpus[:1]))
    assert accounted_report(prof, result.stderr)["totals"]["task-clock"]["value"] > 190e6
    assert by_key(prof.report("--cpu", cpus[-1])["rows"], "sym")["spin"]["total"] > 50


@pytest.mark.full
def test_cpus_that_are_offline_or_outside_the_cpuset(guest):
    guest.compile("overload.c", "-O2", "-g", "-pthread")
    output = guest.run("""
        online=/sys/devices/system/cpu/cpu1/online
        record() {
            name=$1; shift; section messages; prof record -e task-clock "$@"
            section $name; prof report --json 2>/dev/null
        }
        mkdir /tmp/cg; mount -t cgroup2 none /tmp/cg; echo +cpuset >/tmp/cg/cgroup.subtree_control
        mkdir /tmp/cg/one; echo 1 >/tmp/cg/one/cpuset.cpus; echo $$ >/tmp/cg/one/cgroup.procs
        record cpuset ./overload spin 100
        echo $$ >/tmp/cg/cgroup.procs
        record went -a sh -c "echo 0 >$online; sleep 0.3"
        record offline ./overload spin 100
        record all -a ./overload spin 100
        section refusal; prof record -C 1 true 2>&1 || true
        record came sh -c "echo 1 >$online; taskset 2 ./overload spin 100"
    """, cpus=2)
    for name in ("cpuset", "offline", "all"):
        report = json.loads(output[name])
        assert report["totals"]["task-clock"]["status"] == "exact"
        assert report["totals"]["task-clock"]["value"] > 190e6 and report["samples"] > 50
    assert "online" in output["refusal"] or "offline" in output["refusal"]
    for name, words in (("went", "CPU 1 went offline"), ("came", "CPU 1 came online")):
        report = json.loads(output[name])
        assert any(words in note for note in report["notes"])
        assert report["totals"]["task-clock"]["status"] == "incomplete"
        last = report["cpus" if name == "went" else "threads"][-1]
        assert last["counts"]["task-clock"]["status"] == "incomplete"


@pytest.fixture
def real_time(compiled):
    if subprocess.run([required("chrt"), "-f", "5", "true"], check=False).returncode:
        pytest.skip("real-time priority is not allowed here")
    return compiled("real_time.c", "-O2", "-g", "-pthread")


@pytest.mark.full
def test_a_real_time_target_does_not_starve_the_recorder(root_prof, real_time):
    cpus = len(os.sched_getaffinity(0))
    root_prof("record", "-e", "task-clock", real_time, cpus)
    late = root_prof.report("--time", "2,4", "--ignore", "[unsampled]")
    assert late["weight"] > 0.75 * 2e9 * cpus


@pytest.mark.full
def test_a_recorder_on_the_cpu_of_a_real_time_target_says_so(root_prof, real_time):
    cpu = max(os.sched_getaffinity(0))
    result = root_prof("record", "-e", "task-clock", real_time, 1,
                       preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    report = root_prof.report()
    assert report["samples"] > 1000
    assert not report["lost"] or "real-time threads" in result.stderr
