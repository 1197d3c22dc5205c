"""libprof as a program links it. Whole CPUs are counted only in the guest."""
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, WORKLOADS, Prof, repeats
from libprof import EXAMPLES, TURNS_BY_LINE, counts_in, declared_calls, output_of, sink_event

INCLUDE = ["-I", ROOT / "libprof"]


@pytest.fixture(scope="session")
def linked(compiled, public, build_dir):
    """Builds a program with the shared library, and the sanitizers that this has."""
    shutil.copy(build_dir / "libprof.so.1", public)
    sanitizers = re.search(r"PROF_SANITIZE:STRING=(.*)", (build_dir / "CMakeCache.txt").read_text())
    flags = [f"-fsanitize={sanitizers[1]}"] if sanitizers[1] else []
    return lambda source: compiled(source, "-O1", "-no-pie", "-pthread", *INCLUDE, *flags,
                                   public / "libprof.so.1", f"-Wl,-rpath,{public}")


@pytest.mark.sanitize
@pytest.mark.parametrize("ordinary", [False, True])
@pytest.mark.parametrize("name", ["thread", "slots", "inherited", "processes"])
def test_example_counts_its_turns(linked, folder, name, ordinary):
    program = linked(EXAMPLES / f"{name}.c")
    event = sink_event(program)
    for _ in range(repeats(2, 100)):
        result = Prof(program, folder, ordinary)(f"task-clock,{event}", 500)
        assert counts_in(result.stdout, event) == [500 * n for n in TURNS_BY_LINE[name]]
        assert result.stderr == ""


@pytest.mark.sanitize
def test_default_events_are_counted_or_explained(linked, folder):
    lines = Prof(linked(EXAMPLES / "inherited.c"), folder)().stdout.splitlines()
    assert [line.split()[0].removesuffix(":u") for line in lines[:5]] == [
        "Event", "cycles", "instructions", "task-clock", "page-faults"]
    assert all(re.search(r"\d.*  exact$|-  unavailable: \w+", line) for line in lines[1:])


def test_a_refusal_names_the_remedy(linked, compiled, folder):
    result = Prof(compiled("forbid.c"), folder)(linked(EXAMPLES / "thread.c"), status=1)
    assert "seccomp" in result.stderr and result.stdout == ""


@pytest.fixture
def thrift(linked, folder):
    run = Prof(linked("library_thrift.c"), folder)
    return lambda *arguments: [int(word) for word in run(*arguments).stdout.split()]


def test_cycles_leak_nothing(thrift):
    assert thrift("cycles", repeats(300, 10000)) == [0] * 4


@pytest.mark.parametrize("resource, least",
                         [("descriptors", 3), ("breakpoints", 1), ("memory", 10)])
def test_a_failure_halfway_leaves_nothing(thrift, resource, least):
    failures = thrift(resource)
    assert len(failures) == 4 and min(failures) >= least


def test_a_read_is_one_system_call_and_no_allocation(linked, folder):
    trace = folder / "trace"
    allocations = output_of("strace", "-o", trace, linked("library_thrift.c"), "reads")
    assert allocations.split() == ["0"] * 4
    calls = " ".join(line.split("(")[0] for line in trace.read_text().splitlines())
    assert [part.split() for part in calls.split("getppid")[1::2]] == [["read"] * 100] * 4


def test_only_the_declared_calls_are_exported(build_dir):
    def names(*arguments):
        lines = output_of("nm", *arguments).splitlines()
        return {line.split()[-1] for line in lines if " " in line}
    shared = names("-D", "--defined-only", build_dir / "libprof.so")
    assert {name.split("@@")[0] for name in shared if "@@PROF_" in name} == declared_calls()
    assert all("PROF_" in name for name in shared)
    assert names("-g", "--defined-only", build_dir / "libprof.a") == declared_calls()
    used = {name.split("@")[0] for name in names("-D", "-u", build_dir / "libprof.so")}
    assert "malloc" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "perror", "exit", "_exit", "abort",
                       "signal", "sigaction", "pthread_create", "fork", "setenv", "setlocale"}


def test_what_the_library_and_the_program_need(build_dir):
    dynamic = output_of("readelf", "-d", build_dir / "libprof.so")
    needed = {name for name in re.findall(r"Shared library: \[(.*)\]", dynamic)
              if not name.startswith(("ld-linux", "libpthread"))}
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libpfm.so.4"}
    assert "soname: [libprof.so.1]" in dynamic
    assert "libprof" not in output_of("readelf", "-d", build_dir / "prof")


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++98"), ("c++", "c++20")])
def test_the_header_stands_alone(language, standard):
    output_of("cc", "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
              "-fsyntax-only", *INCLUDE, "-", input="#include <prof.h>\n")


def test_cpp_links_the_static_library_beside_clashing_names(compiled, build_dir, folder):
    program = compiled("library_user.cpp", "-pthread", *INCLUDE, build_dir / "libprof.a", "-lpfm")
    result = json.loads(Prof(program, folder, ordinary=True)("task-clock,page-faults").stdout)
    assert result["scope"] == "slots"
    assert [row["tid"] is None for row in result["rows"]] == [False] * 4 + [True]
    clocks = [row["counts"]["task-clock"]["value"] for row in result["rows"]]
    assert clocks[0] > 0 and clocks[4] == 0
    assert result["combined"]["counts"]["task-clock"] == {"value": sum(clocks), "status": "exact"}


def test_threads_are_clean_under_thread_sanitizer(folder):
    flags = ["-g", "-fsanitize=thread", "-no-pie", "-pthread", *INCLUDE]
    sources = [*ROOT.glob("base/*.c"), *ROOT.glob("events/*.c"), *ROOT.glob("libprof/*.c")]
    output_of("cc", "-r", "-fPIC", "-D_GNU_SOURCE", '-DPROF_VERSION=""', "-I", ROOT, *flags[:2],
              *sources, "-o", folder / "prof.o")
    output_of("objcopy", "--wildcard", "--keep-global-symbol=prof_*", folder / "prof.o")
    output_of("cc", EXAMPLES / "slots.c", folder / "prof.o", *flags, "-lpfm",
              "-o", folder / "slots")
    output_of("c++", WORKLOADS / "library_user.cpp", folder / "prof.o", *flags, "-lpfm",
              "-o", folder / "user")
    event = sink_event(folder / "slots")
    # Older ThreadSanitizers cannot start in an address space as random as newer kernels make it.
    options = {"env": {**os.environ, "TSAN_OPTIONS": "halt_on_error=1"}}
    table = output_of("setarch", "-R", folder / "slots", event, 100, **options)
    assert counts_in(table, event) == [100, 200, 300, 600]
    output_of("setarch", "-R", folder / "user", "task-clock,cycles,perf::PERF_COUNT_SW_PAGE_FAULTS",
              **options)


def test_the_benchmark_runs(build_dir):
    output = subprocess.check_output([sys.executable, "-B", ROOT / "bench" / "library.py", "--json",
                                      "--build", build_dir, "--rounds", "3"])
    for row in json.loads(output):
        assert row["bare_ns"] > 0 and row["prof_ns"] > 0 and row["ratio"] > 0
        assert row["papi_ns"] or row["papi_absent"]
