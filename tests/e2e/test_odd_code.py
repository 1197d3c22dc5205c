"""Stacks are whole through code that is not what its mapping or its unwind table says."""
import os
import platform
import subprocess

import pytest
from harness import required, rooted_share
from runtimes import conda

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86-64 code")


@pytest.fixture
def odd_code(compiled):
    return compiled("stacks/odd_code.c", "-O2")


def share_of(prof, *tail):
    """The percentage of all samples whose stack is whole, and ends in these frames."""
    stacks = {tuple("anon" if name.startswith("[anon") else name for name in stack): weight
              for stack, weight in prof.folded("--no-inline").items()}
    return 100 * sum(weight for stack, weight in stacks.items()
                     if stack[0] == "_start" and stack[-len(tail):] == tail) / sum(stacks.values())


def record(prof, *command):
    prof("record", "-e", "task-clock:u", "--", *command)


MOVES = [("moved", ("main", "moved", "spin")), ("replaced", ("main", "replaced", "anon"))]


@pytest.mark.parametrize("mode, tail", MOVES)
def test_text_in_anonymous_memory(either_prof, odd_code, mode, tail):
    record(either_prof, odd_code, mode)
    assert share_of(either_prof, *tail) > 85


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("mode, tail", MOVES)
def test_text_that_moved_before_prof_came(root_prof, compiled, linker, mode, tail):
    program = compiled("stacks/odd_code.c", "-O2", f"-fuse-ld={linker}")
    with subprocess.Popen([program, mode, "endless"], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            root_prof("record", "-e", "task-clock:u", "-p", target.pid, "--", "sleep", 0.3)
        finally:
            target.kill()
    assert share_of(root_prof, *tail) > 85


@pytest.mark.full
def test_node_on_large_pages(prof):
    record(prof, required("node"), "--use-largepages=on", "-e",
           "for (let i = 0; i < 400; i++) JSON.parse(JSON.stringify(Array(20000).fill({i})))")
    report = prof.report("--sort", "dso")
    assert sum(row["self"] for row in report["rows"] if "anon" in row["dso"]) < 10
    assert rooted_share(report) > 90


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_generated_stub_without_a_frame_pointer(prof, compiled, flags):
    record(prof, compiled("stacks/odd_code.c", "-O2", flags), "stub")
    assert share_of(prof, "main", "through_stub", "anon", "spin") > 90


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_long_generated_leaf_without_a_frame_pointer(prof, compiled, flags):
    record(prof, compiled("stacks/odd_code.c", "-O2", flags), "long_leaf")
    assert share_of(prof, "main", "through_long_leaf", "anon") > 90


def test_assembly_that_keeps_its_frame_in_another_register(prof, odd_code):
    record(prof, odd_code, "aligned")
    assert share_of(prof, "main", "aligned", "aligns_stack") > 90


def test_straight_code_shares_a_rule_only_while_its_register_holds(prof, odd_code):
    record(prof, odd_code, "unrolled")
    assert share_of(prof, "main", "unrolled", "moves_old_sp") > 65
    for stack in prof.folded("--no-inline", "--focus", "moves_old_sp"):
        assert stack[0] == "[cut]" or stack[-3:] == ("main", "unrolled", "moves_old_sp")


@pytest.mark.parametrize("placement", [("-fpie", "-pie"), ("-fno-pie", "-no-pie")])
def test_a_frameless_switch_keeps_its_caller(prof, compiled, placement):
    record(prof, compiled("stacks/switch_leaf.c", "-O2", "-fno-omit-frame-pointer", *placement,
                          "-momit-leaf-frame-pointer", "-fno-asynchronous-unwind-tables"))
    assert share_of(prof, "main", "middle", "leaf") > 50
    assert share_of(prof, "main", "leaf") == 0


def test_nameless_code_without_a_table_is_not_the_function_before_it(prof, compiled):
    record(prof, compiled("stacks/switch_leaf.c", "-O2", "-fno-asynchronous-unwind-tables", "-s"))
    rows = [row for row in prof.report()["rows"] if row["sym"].startswith("[switch_leaf+")]
    assert len(rows) > 3 and max(row["self"] for row in rows) < 90


def test_a_stack_without_a_copy_is_not_called_deep(root_prof, odd_code):
    root_prof("record", "-e", "page-faults:u", "-c", 1, odd_code, "new_page")
    header = root_prof("report", "--focus", "touches_new_page").stdout
    assert "deeper than" not in header and ("on a new page" in header or "inferred" in header)


def test_frame_pointers_lead_past_a_new_page_of_stack(either_prof, compiled):
    program = compiled("stacks/new_stack_pages.c", "-O1", "-fno-omit-frame-pointer",
                       "-fno-stack-clash-protection")
    either_prof("record", "-e", "page-faults:u", "-c", 1, "--call-graph", "dwarf,2048", program)
    stacks = [stack for stack in either_prof.folded() if stack[-1] == "grows"]
    assert len(stacks) > 30
    assert all(stack[0] != "[cut]" and "main" in stack for stack in stacks)


@pytest.mark.full
def test_the_trampolines_of_python(prof):
    record(prof, conda("python=3.12") / "bin" / "python", "-X", "perf", "-c",
           "import os\ndef f(n): return n if n < 2 else f(n - 1) + f(n - 2)\n"
           "f(33); os.unlink(f'/tmp/perf-{os.getpid()}.map')")
    assert rooted_share(prof.report()) > 97


def test_a_table_that_leaves_out_a_push(prof, odd_code):
    record(prof, odd_code, "wrong_table")
    assert share_of(prof, "main", "wrong_table", "untold_push") > 95


@pytest.mark.parametrize("way", [[], ["by-pointer"]])
def test_the_frame_pointer_skips_no_caller(prof, compiled, way):
    record(prof, compiled("stacks/untraceable.c", "-O0"), *way)
    stacks = [stack for stack in prof.folded() if stack[-1] in ("pushing", "bare")]
    assert stacks and all(stack[-2] in ("middle", "[cut]") for stack in stacks), stacks


def test_musl_keeps_its_callers_and_an_endless_loop_skips_none(prof, compiled):
    program = compiled("stacks/endless.c", "-O2", "-static", "-fno-asynchronous-unwind-tables",
                       compiler="musl-gcc")
    record(prof, program)
    assert rooted_share(prof.report()) > 90
    prof("record", "--duration", "200ms", program, "endless")
    stacks = [stack for stack in prof.folded() if "parses" in stack]
    assert stacks and all(stack[0] == "[cut]" or "runs" in stack for stack in stacks), stacks


def test_long_doubles(prof, odd_code):
    record(prof, odd_code, "long_doubles")
    assert rooted_share(prof.report()) > 99
    assert prof.report("--parent", "long_doubles")["parents"][0]["total"] > 97


def test_a_fiber(prof, compiled):
    record(prof, compiled("stacks/fiber.cpp", "-O2", "-lboost_context"))
    stacks = [stack for stack in prof.folded() if stack[-1] == "spin"]
    assert stacks and all(stack[0] == "make_fcontext" for stack in stacks)


def test_two_hundred_thousand_generated_functions_are_read_whole(prof, compiled):
    """The recorder has more to do than the target here, so it needs a CPU of its own."""
    program = compiled("generated_chains.c", "-O2", "-g", "-fno-omit-frame-pointer")
    os.unlink(prof("record", program).stdout.strip())
    report = prof.report("--focus", "spin", "--percent-limit", 0)
    generated = {row["sym"] for row in report["rows"] if row["sym"].startswith("generated_")}
    assert report["finished"] and len(generated) > 150000 and len(generated) % 2000 == 0


def test_a_chain_that_ends_in_qsort_is_not_taken_for_whole(prof, compiled):
    prof("record", "--call-graph", "fp", compiled("stacks/sorting.c", "-O0"))
    stacks = [stack for stack in prof.folded() if "compare" in stack]
    assert stacks and all(stack[0] == "[cut]" or "main" in stack for stack in stacks)
