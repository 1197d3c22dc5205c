"""A pool's work is under the call that handed it out, and its spinning is waiting."""
import json
import os
import subprocess
import time

import pytest
from harness import by_key, required

two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
SPINNING = {**os.environ, "OMP_WAIT_POLICY": "active"}


@pytest.fixture(scope="module")
def regions(compiled):
    return compiled("known/parallel_regions.c", "-O2", "-g", "-fopenmp")


def parents(prof, pattern, *options):
    return by_key(prof.report("-p", pattern, *options)["parents"], "parent")


@pytest.mark.parametrize("rounds", [3, 60, 3000])
def test_workers_are_under_the_caller_of_their_region(either_prof, regions, rounds):
    prof = either_prof
    first, second = map(int, prof("record", regions, "callers", rounds).stdout.split())
    rows = parents(prof, "^(first|second)$", "--focus", "work")
    assert rows["first"]["total"] + rows["second"]["total"] > 99
    assert abs(rows["first"]["total"] - 100 * first / (first + second)) < 8
    assert "--own-stacks" in prof("report").stdout
    own = parents(prof, "^(first|second)$", "--focus", "work", "--own-stacks")
    assert 30 < own["[other]"]["total"] < 70
    assert prof.report("--own-stacks")["weight"] == prof.report()["weight"]


@pytest.mark.parametrize("mode, rounds", [("threads", 10), ("alone", 100), ("idle", 3)])
def test_a_worker_is_under_no_call_that_it_did_not_serve(prof, regions, mode, rounds):
    first, second = map(int, prof("record", regions, mode, rounds, env=SPINNING).stdout.split())
    rows = parents(prof, "^(first|second)$", "--focus", "work")
    assert abs(rows["first"]["total"] - 100 * first / (first + second)) < 8
    report = prof.report("-T", "-p", "^(first|second)$", "--focus", "work")
    if mode == "threads":
        tids = [row["tid"] for row in report["thread_parents"] if row["weight"]]
        assert len(tids) == len(set(tids)) == 4


@two_cpus
def test_a_worker_that_shares_its_callers_cpu_still_serves_it(prof, regions):
    prof("record", regions, "crowded", 1)
    report = prof.report("-T", "-p", "^second$", "--focus", "work")
    weights = [row["weight"] for row in report["thread_parents"] if row["parent"] == "second"]
    assert len(weights) == 2 and min(weights) > 0.5 * max(weights)


def test_a_serial_call_gets_no_work_of_a_team_whose_caller_is_seldom_sampled(prof):
    """With more threads than CPUs, most regions pass between two samples of the serial call."""
    def sample(tid, cpu, ms, *callers):
        frames = "".join(f"\t{sum(name.encode()):x} {name} ({place})\n"
                         for name, place in [("body", "/app"), *callers])
        return f"app 1/{tid} [00{cpu}] {1 + ms / 1000:.6f}: 1000000 task-clock:\n{frames}\n"

    def caller(name, ms):
        return sample(1, 0, ms, ("GOMP_parallel", "/libgomp.so.1"), (name, "/app"),
                      ("_start", "/app"))

    def worker(cpu, ms):
        return sample(2 + cpu, cpu, ms, ("gomp_thread_start", "/libgomp.so.1"),
                      ("clone3", "/libc.so.6"))

    (prof.folder / "text").write_text("".join(
        "".join(caller("serial", 6 * turn + ms) for ms in range(4)) +
        (worker(0, 6 * turn + 4.5) if turn % 3 else caller("team", 6 * turn + 4.5)) +
        worker(1, 6 * turn + 4.51) for turn in range(600)))
    rows = parents(prof, "^(serial|team)$", "-i", "text")
    assert rows["serial"]["total"] == pytest.approx(100 * 4 / 6, abs=0.5)


def test_a_body_that_ends_in_libc_is_work(prof, regions):
    prof("record", regions, "fill", 20000)
    assert parents(prof, "fill", "--focus", "memset")["fill"]["total"] > 95


def test_each_time_has_its_own_caller(prof, regions):
    prof("record", regions, "callers", 1)
    early = parents(prof, "^(first|second)$", "--focus", "work", "--time", "0.1,0.8")
    assert early["first"]["total"] == 100
    rows = [json.loads(row) for row in prof("export", "-f", "rows").stdout.splitlines()]
    assert sum(row["weight"] for row in rows) == prof.report()["weight"]


@two_cpus
def test_a_thread_that_spins_is_waiting(either_prof, regions):
    prof = either_prof
    prof("record", "--off-cpu", regions, "uneven", 15, env=SPINNING)
    pattern = "^(serial|heavy|light)$"
    assert parents(prof, pattern)["[other]"]["total"] > 25
    path = parents(prof, pattern, "--critical-path")
    assert abs(path["heavy"]["total"] - 60) < 10 and abs(path["serial"]["total"] - 40) < 10
    assert path.get("light", {"total": 0})["total"] < 5
    elapsed = prof.report("--latency", "-p", pattern)
    assert abs(by_key(elapsed["parents"], "parent")["serial"]["total"] - 40) < 10
    assert abs(elapsed["parallelism"]["mean"] - 1.2) < 0.2
    assert "spent spinning" in prof("report", "--latency").stdout


@two_cpus
@pytest.mark.parametrize("arguments", [(), ("reduce",)])
def test_the_path_goes_to_the_rank_that_the_others_poll_for(either_prof, compiled, arguments):
    either_prof("record", "--off-cpu", compiled("known/ranks.c", "-O2", "-g"), *arguments)
    assert parents(either_prof, "heavy", "--critical-path")["heavy"]["total"] > 85
    assert parents(either_prof, "heavy", "--latency")["heavy"]["total"] > 70


@pytest.mark.full
@two_cpus
@pytest.mark.parametrize("source, library, body", [("pools/tbb_loop.cpp", "-ltbb", "work"),
                                                   ("pools/blas.c", "-lopenblas", "dgemm_kernel_")])
def test_other_pools(prof, compiled, source, library, body):
    prof("record", compiled(source, "-O2", "-g", library))
    assert parents(prof, "caller", "--focus", body)["caller"]["total"] > 99
    assert parents(prof, "caller", "--focus", body, "--own-stacks")["caller"]["total"] < 75


@pytest.mark.full
def test_llvms_openmp(prof, compiled):
    regions = compiled("known/parallel_regions.c", "-O2", "-g", "-fopenmp",
                       compiler=required("clang"))
    assert b"libomp" in subprocess.check_output(["ldd", regions])
    first, second = map(int, prof("record", regions, "callers", 60).stdout.split())
    rows = parents(prof, "^(first|second)$", "--focus", "work")
    assert abs(rows["first"]["total"] - 100 * first / (first + second)) < 8


@pytest.mark.full
@two_cpus
def test_a_shared_pool_serves_the_caller_whose_code_it_runs(prof, compiled):
    prof("record", compiled("pools/tbb_loop.cpp", "-O2", "-g", "-ltbb"), "rival")
    for body, caller in (("work", "caller"), ("other_work", "rival")):
        assert parents(prof, "^(caller|rival)$", "--focus", body)[caller]["total"] > 95


REGION = ("10 body (/bin/app)", "20 GOMP_parallel (/lib/libgomp.so.1)", "30 solve (/bin/app)")
MAIN = ("40 main (/bin/app)", "50 _start (/bin/app)")
WORKER = (REGION[0], "60 gomp_thread_start (/lib/libgomp.so.1)", "70 clone3 (/lib/libc.so.6)")


def sample(tid, ms, *frames):
    return (f"app 1/{tid} {1 + ms / 1000:.6f}: 1000000 task-clock:\n" +
            "".join(f"\t{frame}\n" for frame in frames) + "\n")


def test_work_before_any_caller_is_not_under_the_next_call(prof):
    (prof.folder / "script").write_text("".join(
        (sample(1, ms, *REGION, *MAIN) if ms >= 900 else "") + sample(2, ms + 0.2, *WORKER)
        for ms in range(1000)))
    assert 200 <= parents(prof, "main", "-i", "script")["main"]["samples"] <= 250
    assert "no caller was sampled" in prof("report", "-i", "script").stdout


def test_a_callers_last_page_fault_does_not_draw_later_calls(prof):
    (prof.folder / "script").write_text("".join(
        (sample(1, ms, *REGION, *MAIN) if ms % 100 < 20 else "") + sample(2, ms + 0.2, *WORKER)
        for ms in range(1000)).replace("1000000 task-clock", "1 page-faults"))
    assert 400 <= parents(prof, "main", "-i", "script")["main"]["samples"] <= 410


def test_attaching_finds_the_call_that_a_caller_sleeps_in(root_prof, regions):
    with subprocess.Popen([regions, "idle", "1"], stdout=subprocess.DEVNULL,
                          env={**os.environ, "OMP_WAIT_POLICY": "passive"}) as target:
        time.sleep(0.1)
        root_prof("record", "--off-cpu", "-p", target.pid)
    rows = parents(root_prof, "^(first|second)$", "--focus", "work")
    assert rows["first"]["total"] + rows["second"]["total"] > 97
    assert rows["second"]["weight"] < 0.7e9  # two threads of 0.3 s


def test_a_callers_cut_stack_cuts_no_workers(prof):
    (prof.folder / "script").write_text("".join(
        sample(1, ms, *REGION, *(("0 [cut] ([unknown])",) if ms % 4 == 3 else MAIN)) +
        sample(2, ms + 0.2, *WORKER) for ms in range(40)))
    rows = parents(prof, "main", "-i", "script")
    assert (rows["main"]["samples"], rows["[cut]"]["samples"]) == (70, 10)


def test_the_hint_at_a_serial_function_has_the_tables_shares(prof):
    (prof.folder / "script").write_text(
        "".join(sample(1, ms, "80 load (/bin/app)", *MAIN) for ms in range(300)) +
        "".join(sample(1, ms, *REGION, *MAIN) + sample(2, ms, *WORKER) + sample(3, ms, *WORKER)
                for ms in range(300, 600)))
    assert "load is 25% of CPU time, but 50%" in prof("report", "-i", "script").stdout
