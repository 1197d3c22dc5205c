"""Every allocation and every write fails in turn: the result is the same, or a clean error."""
import random
import re
import shutil
import subprocess

import pytest
from harness import FULL

QUICK = 40


def some(count):
    """The numbers from 1 to `count`, or in a quick run a seeded choice of them."""
    numbers = range(1, count + 1)
    return numbers if FULL or count <= QUICK else sorted(random.Random(7).sample(numbers, QUICK))


def assert_clean_error(result, status, cause):
    assert result.returncode == status, f"exit {result.returncode}: {result.stderr}"
    assert re.search(f"^prof: .*({cause})", result.stderr, re.MULTILINE), result.stderr


class Starved:
    """Runs prof with one allocation failing, or with `lasting` all from that one on."""

    def __init__(self, prof, shim, lasting):
        self.prof, self.shim, self.lasting = prof, shim, lasting

    def __call__(self, number, *arguments):
        env = {"LD_PRELOAD": str(self.shim),
               "FAIL_ALLOCATION": f"{number}{'+' if number and self.lasting else ''}",
               "ALLOCATION_COUNT": str(self.prof.folder / "count")}
        return self.prof(*arguments, env=env, status=None, timeout=60)

    def check_each(self, arguments, status, check_success):
        check_success(self(0, *arguments))
        faults, errors = [], 0
        for number in some(int((self.prof.folder / "count").read_text())):
            result = self(number, *arguments)
            try:
                if result.returncode == 0:
                    check_success(result)
                else:
                    errors += 1
                    assert_clean_error(result, status, "memory")
            except AssertionError as fault:
                faults.append(f"allocation {number}: {str(fault).splitlines()[0][:200]}")
        assert not faults, "\n".join(faults)
        assert errors > 0


@pytest.fixture(params=[False, True], ids=["once", "lasting"])
def starved(prof, compiled, request):
    return Starved(prof, compiled("fail_allocation.c", "-O2", "-shared", "-fPIC"), request.param)


@pytest.fixture
def recording(compiled):
    """The arguments of a recording whose samples are the same each time: one for each fault."""
    program = compiled("faults.c", "-O2", "-g", "-static", "-Wl,--eh-frame-hdr")
    return ("record", "-e", "page-faults:u", "-c", "1", "-m", "1024", "-o", "small.data", program)


@pytest.fixture
def varied_recording(compiled):
    """Likewise, with shared libraries, compressed DWARF, C++ names and a signal frame."""
    program = compiled("varied_faults.cpp", "-O2", "-g", "-gz", "-Wl,--as-needed")
    # With the loader's, there are about 65 faults. The ring holds 127 even if prof gets no CPU.
    return ("record", "-e", "page-faults:u", "-c", "1", "-m", "1024", "--call-graph", "dwarf,32768",
            "-o", "small.data", program)


def content(result):
    """An SVG's long text is broken by empty comments, wherever a stream's buffer ends."""
    return result.stdout.replace("<!---->", "")


def touching_stacks(prof):
    stacks = prof.folded("-i", "small.data")
    return {stack: weight for stack, weight in stacks.items() if "touch" in stack}


@pytest.mark.parametrize("engine", ["auto", pytest.param("trace", marks=pytest.mark.full)])
def test_each_allocation_of_a_recording(prof, starved, recording, engine):
    prof(*recording)
    expected = touching_stacks(prof)
    assert [stack[0] for stack in expected] == ["_start"] and sum(expected.values()) == 8

    def check(result):
        assert touching_stacks(prof) == expected, "other stacks"

    starved.check_each((recording[0], "--counts", engine, *recording[1:]), 125, check)


def test_each_allocation_in_the_unwinding_libraries(prof, starved, varied_recording):
    def handler_stacks():
        stacks = prof.folded("-i", "small.data", "--no-inline", "--focus", "realigned")
        return {stack: weight for stack, weight in stacks.items() if "main" in stack}

    prof(*varied_recording)
    expected = handler_stacks()
    assert {stack[0] for stack in expected} == {"_start"} and sum(expected.values()) == 8

    def check(result):
        assert handler_stacks() == expected, "other stacks"

    starved.check_each(varied_recording, 125, check)


def test_each_allocation_in_reading_debug_files(prof, starved, varied_recording):
    """libc's units are large enough for libdw to grow its hash tables."""
    prof(*varied_recording)
    arguments = ("report", "-s", "sym,srcline", "-i", "small.data")
    expected = prof(*arguments)
    assert "rtld.c:" in expected.stdout

    def check(result):
        assert result.stdout == expected.stdout, "another result"
        assert result.stderr == expected.stderr, "other notes"

    starved.check_each(arguments, 1, check)


@pytest.mark.parametrize("command", [
    ("report", "-T", "-p", "touch"),
    pytest.param(("report", "--json", "-g"), marks=pytest.mark.full),
    pytest.param(("flamegraph", "-o", "-"), marks=pytest.mark.full),
    ("export", "-f", "folded"),
], ids=" ".join)
def test_each_allocation_of_a_report(prof, starved, recording, command):
    prof(*recording)
    arguments = (*command, "-i", "small.data")
    expected = content(prof(*arguments))
    assert "touch" in expected

    def check(result):
        assert content(result) == expected, "another result"

    starved.check_each(arguments, 1, check)


def with_failing_write(prof, number, *arguments):
    """Fails that write. Gives None if there were fewer."""
    calls = "write,writev,pwrite64"
    command = ["strace", "-o", "trace", "-e", f"trace={calls}",
               "-e", f"inject={calls}:error=ENOSPC:when={number}"]
    result = subprocess.run([*command, prof.program, *arguments], cwd=prof.folder, env=prof.env,
                            capture_output=True, text=True, errors="replace", timeout=60)
    trace = (prof.folder / "trace").read_text().splitlines()
    failed = [line for line in trace if "INJECTED" in line]
    result.failed_on_messages = any(line.startswith("write(2,") for line in failed)
    return result if failed else None


def each_failing_write(prof, *arguments):
    if not shutil.which("strace"):
        pytest.skip("it needs strace")
    number = 1
    while result := with_failing_write(prof, number, *arguments):
        if not result.failed_on_messages:
            yield result
        number += 1
    assert number > 1


def test_each_write_of_a_recording(prof, recording):
    prof(*recording)
    expected = touching_stacks(prof)
    for result in each_failing_write(prof, *recording):
        if result.returncode == 0:
            assert touching_stacks(prof) == expected
        else:
            assert_clean_error(result, 125, "No space left")
        prof("report", "-i", "small.data")  # the one before it, or what was written


@pytest.mark.parametrize("command", [
    ("report",), ("report", "--json"), ("script",), ("export", "-f", "folded"),
    ("export", "-f", "pprof", "-o", "out"), ("flamegraph", "-o", "out"),
], ids=" ".join)
def test_each_write_of_a_report(prof, recording, command):
    prof(*recording)
    prof("report", "-i", "small.data")
    for result in each_failing_write(prof, *command, "-i", "small.data"):
        assert_clean_error(result, 1, "No space left")
