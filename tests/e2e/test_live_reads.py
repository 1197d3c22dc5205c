"""Stacks beyond the kernel's copy are read with proof, or cut. Never do they get a wrong caller."""
import contextlib
import os
import re
import subprocess
import time

import pytest
from harness import repeats, rooted_share

pytestmark = pytest.mark.sanitize

READER_WAKES = r"Name:\tprof-reader\n.*?\nvoluntary_ctxt_switches:\t(\d+)"


@contextlib.contextmanager
def busy_loops(count):
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def callers_of_burn(prof, compiled, buffer, busy=0):
    """The percentages of `burn` under the right caller, and under the wrong one."""
    program = compiled("known/shared_helper.c", "-O2", "-g", "-pthread", f"-DBUFFER={buffer}")
    with busy_loops(busy):
        prof("record", "--duration", repeats("1s", "3s"), program)
    stacks = {stack: weight for stack, weight in prof.folded().items() if "burn" in stack}
    assert stacks
    return [100 * sum(weight for stack, weight in stacks.items() if caller in stack) /
            sum(stacks.values()) for caller in ("busy_caller", "idle_caller")]


@pytest.mark.parametrize("buffer", [pytest.param(9000, marks=pytest.mark.full), 16384,
                                    pytest.param(102400, marks=pytest.mark.full)])
@pytest.mark.needs_speed
def test_a_shared_helper_has_its_true_caller(either_prof, compiled, buffer):
    right, wrong = callers_of_burn(either_prof, compiled, buffer)
    assert right > 90 and wrong < 0.5


@pytest.mark.needs_speed
def test_short_threads_are_read_as_deep_as_those_before_them(either_prof, compiled):
    either_prof("record", compiled("stacks/deep_threads.c", "-O2", "-g", "-pthread"))
    stacks = {stack: weight for stack, weight in either_prof.folded().items() if "spin" in stack}
    whole = sum(weight for stack, weight in stacks.items() if "start_thread" in stack)
    assert whole > 0.75 * sum(stacks.values())


def test_a_crowded_machine_gives_no_wrong_caller(ordinary_prof, compiled):
    assert callers_of_burn(ordinary_prof, compiled, 102400, busy=32)[1] < 0.5


@pytest.mark.full
@pytest.mark.needs_speed
def test_deep_stacks_need_no_free_cpu(either_prof, compiled):
    program = compiled("deep.c", "-O2", "-g")
    shares = []
    for _ in range(5):
        either_prof("record", "sh", "-c",
                    f"for i in $(seq $(nproc)); do {program} 300 240 20 & done; wait")
        shares.append(rooted_share(either_prof.report("--comm", "deep")))
    assert sum(shares) / len(shares) >= 99


@pytest.mark.needs_speed
def test_go_is_whole_on_its_system_stack(either_prof, go_built):
    either_prof("record", "--duration", "1s", go_built("stacks/chain.go"), "allocate")
    assert rooted_share(either_prof.report()) >= 97


def test_go_keeps_the_function_that_went_to_the_system_stack(prof, go_built):
    program = go_built("stacks/chain.go")
    calls = set()
    for line in subprocess.check_output(["objdump", "-d", program], text=True).splitlines():
        if start := re.fullmatch(r"\w+ <(.*)>:", line):
            function = start[1]
        elif call := re.search(r"\s(?:call|bl)\s+\w+ <(runtime.(?:system|more)stack)", line):
            calls.add((function, call[1]))
    prof("record", "--duration", "1s", program, "allocate")
    seen = {(caller, callee.removesuffix(".abi0")) for stack in prof.folded("--no-inline")
            for caller, callee in zip(stack, stack[1:])
            if caller != "[cut]" and re.fullmatch(r"runtime.(system|more)stack(.abi0)?", callee)}
    assert ("runtime.gcBgMarkWorker", "runtime.systemstack") in seen
    assert seen <= calls


def test_a_program_that_needs_no_read_has_no_reader(root_prof, compiled):
    """It is recorded once it runs: the C library's start has a large buffer, which needs one."""
    prof = root_prof
    with subprocess.Popen([compiled("rollup.c", "-O2", "-static"), "1000000"]) as target:
        try:
            time.sleep(0.1)
            with prof.start("record", "-p", target.pid, "--duration", "300ms") as recorder:
                threads = set()
                while recorder.poll() is None:
                    threads.update(subprocess.getoutput(f"cat /proc/{recorder.pid}/task/*/comm")
                                   .split())
        finally:
            target.kill()
    assert "prof" in threads and "prof-reader" not in threads and prof.report()["samples"] > 30
    deep = compiled("deep.c", "-O2", "-g")
    script = f"{deep} 300 240 20 & sleep 0.3; cat /proc/$PPID/task/*/comm"
    assert "prof-reader" in prof("record", "sh", "-c", f"{script}; kill $!").stdout


@pytest.mark.needs_speed
def test_a_reader_that_is_started_ahead_sleeps_until_it_is_needed(ordinary_prof, compiled):
    script = f"{compiled('rollup.c', '-O2', '-static')} 1000; cat /proc/$PPID/task/*/status"
    printed = ordinary_prof("record", "sh", "-c", script).stdout
    wakes = re.findall(READER_WAKES, printed, re.S)
    assert ordinary_prof.report()["samples"] > 30 and all(int(count) < 10 for count in wakes)
    assert wakes or os.cpu_count() > 4


def test_a_reader_stays_asleep_after_the_start(ordinary_prof, compiled):
    """A sanitizer makes the start slow, so this leaves it out."""
    step = f"{compiled('rollup.c', '-O2', '-static')} 1000; cat /proc/$PPID/task/*/status; echo @"
    printed = ordinary_prof("record", "sh", "-c", f"{step}; {step}").stdout.split("@\n")
    before, after = (sum(map(int, re.findall(READER_WAKES, part, re.S))) for part in printed[:2])
    assert ordinary_prof.report()["samples"] > 60 and after - before < 10
