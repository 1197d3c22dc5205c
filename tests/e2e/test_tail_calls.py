"""Frames that a jump removed are put back, and none that did not run."""
import pytest
from harness import ROOT, assert_share, by_key
from naming import copy_into
from script_text import fold_script

JUMPS = "stacks/jumps.c"
TURNS = 30_000_000
TRUE_STACKS = {
    "across;exported;hidden;spin", "diamond;joined;spin", "indirect;spin", "by_pointer;spin",
    "with_inlined;jumping;spin", "two_jumps;spin", "with_cold_part;spin", "even;spin"}


def linked(compiled, *flags, compiler="gcc"):
    library = compiled(JUMPS, "-DLIBRARY", "-shared", "-fPIC", *flags, compiler=compiler)
    return compiled(JUMPS, library, *flags, compiler=compiler)


def stacks_to_spin(prof, *options):
    return {";".join(stack[stack.index("main") + 1:]) for stack in prof.folded(*options)
            if stack[-1] == "spin"}


@pytest.mark.parametrize("compiler, flags", [
    pytest.param("gcc", "-O2", marks=pytest.mark.sanitize), ("gcc", "-O2 -fno-plt"),
    ("gcc", "-Os -no-pie -fcf-protection -Wl,-z,ibtplt -fuse-ld=mold"),
    ("clang", "-O2 -fuse-ld=lld"), ("clang", "-Os")])
def test_every_shape(prof, compiled, compiler, flags):
    program_flags = flags.split()
    library = compiled(JUMPS, "-DLIBRARY", "-shared", "-fPIC",
                       *(flag for flag in program_flags if flag != "-no-pie"), compiler=compiler)
    prof("record", "-e", "task-clock:u",
         compiled(JUMPS, library, "-g", *program_flags, compiler=compiler), TURNS)
    assert stacks_to_spin(prof) == TRUE_STACKS
    assert fold_script(prof("script").stdout) == prof.folded()


def test_each_process_has_its_own_libraries(prof, compiled):
    """One pair of addresses, and two answers. With two definitions, neither is certain."""
    program = linked(compiled, "-O2")
    interposer = compiled(JUMPS, "-DINTERPOSER", "-shared", "-fPIC", "-O2")
    prof("record", "-e", "task-clock:u", "sh", "-c",
         f"{program} {TURNS}; LD_PRELOAD={interposer} {program} {TURNS}")
    assert {stack for stack in stacks_to_spin(prof) if stack.startswith("across")} == {
        "across;exported;hidden;spin", "across;spin"}


def test_they_are_marked_and_outlive_the_program(prof, compiled, folder):
    program = copy_into(folder, linked(compiled, "-O2"))
    prof("record", "-e", "task-clock:u", program, TURNS)
    program.unlink()
    tree = prof("report", "-g", "--percent-limit", 0).stdout
    assert "across (tail call)" in tree and "hidden (tail call)" in tree
    assert "main (tail call)" not in tree and "spin (tail call)" not in tree
    assert " hidden (" in prof("script").stdout
    # Outside main, a sample may meet start-up code that has no table.
    assert prof.report("--focus", "main")["stacks"]["inferred"] == 0
    prof("flamegraph", "-o", "graph.svg")
    titles = (folder / "graph.svg").read_text().split("<title>")
    assert all(("tail call</title>" in title) == title.startswith("hidden ")
               for title in titles if title.startswith(("hidden ", "spin ")))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2 -g"), ("clang", "-O2"),
    pytest.param("gcc", "-O2 -static", marks=pytest.mark.full)])
def test_true_totals(prof, compiled, compiler, flags):
    program = compiled("known/tail_calls.c", *flags.split(), compiler=compiler)
    prof("record", program, status=None)
    report = prof.report("--children", "--percent-limit", 0)
    rows = by_key(report["rows"], "sym")
    assert "never" not in rows
    for name in "once", "twice", "relay", "dispatch":
        assert_share(rows[name]["total"], 25, report["samples"], slack=1)


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3", "-Os"])
def test_the_example_at_every_level(prof, compiled, compiler, level):
    prof("record", compiled(ROOT / "examples" / "ex.c", level, "-pthread", compiler=compiler))
    report = prof.report("--parent", "krava_g")
    assert_share(by_key(report["parents"], "parent")["krava_g"]["total"], 20, report["samples"])
