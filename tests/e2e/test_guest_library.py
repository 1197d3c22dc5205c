"""libprof on hardware counters, and on whole CPUs."""
import shutil

import pytest
from guest import BUILD
from harness import ROOT, repeats
from libprof import EXAMPLES, TURNS_BY_LINE, counts_in

RUNS = repeats(5, 100)
TURNS = 100000
EVENT = "instructions:u"
STATIC = ["-static", BUILD / "libprof.a", "-lpfm"]
SHARED = [BUILD / "libprof.so.1", "-Wl,-rpath,/mnt", "-Wl,--allow-shlib-undefined"]


@pytest.fixture(scope="module")
def programs(guest):
    """Most are static: relocating libpfm4 takes the emulator longer than a whole run."""
    flags = ["-O1", "-pthread", "-I", ROOT / "libprof"]
    for source in [*(EXAMPLES / f"{name}.c" for name in TURNS_BY_LINE), "library_thrift.c"]:
        guest.compile(source, *flags, *(STATIC if source != "library_thrift.c" else SHARED))
    guest.compile(EXAMPLES / "thread.c", *flags, *SHARED, name="shared")
    shutil.copy(BUILD / "libprof.so.1", guest.folder)
    return guest


@pytest.fixture(scope="module", params=["new", pytest.param("old", marks=pytest.mark.full)])
def output(programs, request):
    crowd = ",".join(f"r8:{levels}" for levels in ["u", "uh", "hu", "uu", "uuh", "uhh", "huu"])
    return programs.run(f"""
        for name in {" ".join(TURNS_BY_LINE)}; do
            section $name
            for run in $(seq {RUNS}); do ./$name {EVENT} {TURNS} >>/tmp/$name; done
            cat /tmp/$name
            section $name-twice; ./$name {EVENT} {2 * TURNS}
        done
        section group; ./inherited cycles:u,instructions:u,task-clock
        section libpfm; LD_BIND_NOW= ./shared INST_RETIRED:u,{EVENT}
        section crowded; ./inherited {EVENT},{crowd},task-clock 30000000
        section braces; ./thread '{{{EVENT},{crowd}}}' || true
        section thrift; for what in 'cycles 10' descriptors memory; do
            ./library_thrift $what cpus | tail -1
        done
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        section narrowed; as_user ./thread instructions {TURNS}
        section refused; as_user ./cpus || true
        echo 0 >/proc/sys/kernel/perf_event_paranoid
        section remedied; as_user ./cpus {EVENT} {TURNS}
    """, request.param)


@pytest.mark.parametrize("name", TURNS_BY_LINE)
def test_a_loop_counts_the_same_every_time(output, name):
    counts = counts_in(output[name], EVENT)
    first = counts[:len(TURNS_BY_LINE[name])]
    assert counts == first * RUNS
    growth = [b - a for a, b in zip(first, counts_in(output[f"{name}-twice"], EVENT), strict=True)]
    each_turn = growth[0] // (TURNS * TURNS_BY_LINE[name][0])
    assert 3 <= each_turn <= 8
    assert growth == [each_turn * TURNS * turns for turns in TURNS_BY_LINE[name]]


def test_events_that_fit_give_an_exact_ratio(output):
    assert "estimated" not in output["group"]
    assert output["group"].splitlines()[-1].split() == ["IPC", "1.00", "exact"]
    assert counts_in(output["libpfm"], "INST_RETIRED:u") == counts_in(output["libpfm"], EVENT) != []


def test_the_first_region_does_not_count_the_dynamic_linker(output):
    assert counts_in(output["libpfm"], EVENT) == pytest.approx(
        counts_in(output["thread"], EVENT)[:2], abs=100)


def test_too_many_events_are_estimated(output):
    once, twice = (counts_in(output[name], EVENT)[0] for name in ["inherited", "inherited-twice"])
    [estimate] = counts_in(output["crowded"], EVENT, "estimated")
    assert estimate == pytest.approx((twice - once) * 300, rel=0.05)
    assert output["crowded"].splitlines()[-1].endswith("ms  exact")
    assert "fewer events in the braces" in output["braces"]


def test_whole_cpus_leak_nothing(output):
    code, descriptor_failures, memory_failures = map(int, output["thrift"].split())
    assert code == 0 and descriptor_failures >= 4 and memory_failures >= 10


def test_an_ordinary_user_hears_what_is_missing(output):
    assert counts_in(output["narrowed"], EVENT) == counts_in(output["thread"], EVENT)[:2]
    assert "sysctl kernel.perf_event_paranoid=0" in output["refused"]
    assert len(counts_in(output["remedied"], EVENT)) == 2


@pytest.mark.full
def test_each_cpu_has_a_row(programs):
    table = programs.run("section table; ./cpus page-faults,cs", cpus=2)["table"]
    assert [line.split()[0] for line in table.splitlines()] == "CPU 0 0 1 1 all all".split()
    first, second, combined = counts_in(table, "cs")
    assert first + second == combined
