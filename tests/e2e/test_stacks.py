"""Stacks reach their root, and hold no false frame."""
import re
import subprocess

import pytest
from harness import ROOMY, assert_share, by_key, rooted_share

SHAPES = "stacks/shapes.c"
# Tail calls are put back only in code that has .eh_frame.
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables -fno-optimize-sibling-calls"
OPTIMISED = ("-O2", "-g", "-fomit-frame-pointer", "-pthread")
ROOT = r"(_start|\[shapes\+\w+\]);.*"  # musl's _start has no size, so it may go unnamed


def stacks_of(prof, *command, options=(), event="task-clock:u"):
    prof("record", "-e", event, *options, "--", *command)
    return {";".join(stack): weight for stack, weight in prof.folded("--no-inline").items()}


def share(stacks, pattern, among=""):
    """The percentage of the stacks that contain `among` which match `pattern` in full."""
    chosen = {stack: weight for stack, weight in stacks.items() if re.search(among, stack)}
    assert sum(chosen.values()) > 10e6, f"under 10 ms in {among}: {stacks}"
    matching = sum(weight for stack, weight in chosen.items() if re.fullmatch(pattern, stack))
    return 100 * matching / sum(chosen.values())


def assert_all(stacks, pattern, among=";spin$"):
    assert share(stacks, pattern, among) == 100, stacks


def assert_true_or_cut(stacks, pattern, among=";spin$"):
    """For stacks that need a live read, which a busy machine can make too late."""
    assert_all(stacks, rf"{pattern}|\[cut\];.*", among)
    assert share(stacks, pattern, among) > 50, stacks


@pytest.fixture
def shapes(compiled):
    return compiled(SHAPES, *OPTIMISED)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fuse-ld=bfd"), ("gcc", "-fuse-ld=lld"), ("gcc", "-fuse-ld=mold"), ("clang", ""),
    ("gcc", "-static"), ("gcc", NO_TABLES),
    ("musl-gcc", ""), ("musl-gcc", "-static")])
def test_chain_whatever_built_it(prof, compiled, compiler, flags):
    program = compiled(SHAPES, *OPTIMISED, *flags.split(), compiler=compiler)
    assert_all(stacks_of(prof, program, "chain", 100), ROOT + "main;a;b;spin")
    assert_all(stacks_of(prof, program, "thread", 100),
               r"[^;]*(clone|libc|shapes\+)[^;]*;[^;]+;worker;a;b;spin")


def test_code_without_tables_is_marked_inferred(prof, compiled):
    program = compiled(SHAPES, "-O2", "-pthread", *NO_TABLES.split())
    assert_all(stacks_of(prof, program, "chain", 100), ROOT + "main;a;b;spin")
    report = prof.report()
    assert report["stacks"]["inferred"] > 0.9 * report["samples"]


@pytest.mark.parametrize("flags", [
    (), ("-ldflags=-s -w",), ("-buildmode=pie", "-ldflags=-s -w -linkmode=external"),
], ids=["debug_frame", "stripped", "linked by cc"])
def test_go(prof, go_built, flags):
    assert_all(stacks_of(prof, go_built("stacks/chain.go", *flags)),
               r"runtime.goexit[^;]*;runtime.main;main.main;main.a;main.b;main.spin", "main.spin$")


def test_go_reads_the_clock_on_another_stack(prof, go_built):
    """Each of these stacks needs a live read, so the load decides how many are whole."""
    stacks = stacks_of(prof, go_built("stacks/chain.go"), "clock", options=ROOMY)
    true, among = r"runtime.goexit[^;]*;runtime.main;main.main;main.clock;.*", r"now[^;]*;.*gettime"
    assert_all(stacks, rf"{true}|\[cut\];time.now.*", among)
    assert share(stacks, true, among) > 0


@pytest.mark.sanitize
def test_forty_levels_fit_the_copy(prof, shapes):
    assert_all(stacks_of(prof, shapes, "levels", 100, 40), ROOT + "main;(descend;){40}spin")
    assert prof.report()["stacks"]["inferred"] <= 2


@pytest.mark.sanitize
def test_two_hundred_levels_are_inferred_or_cut(either_prof, shapes):
    stacks = stacks_of(either_prof, shapes, "levels", 300, 200)
    assert_true_or_cut(stacks, ROOT + "main;(descend;){200}spin")
    report = either_prof.report("--parent", "main")
    assert report["stacks"]["whole"] < 0.05 * report["samples"] < report["stacks"]["inferred"]
    assert by_key(report["parents"], "parent")["[other]"]["total"] < 5


def test_untouched_frame(prof, shapes):
    assert_true_or_cut(stacks_of(prof, shapes, "untouched", 300), ROOT + "main;untouched;b;spin")


@pytest.mark.sanitize
def test_limit_on_frames(prof, shapes):
    stacks = stacks_of(prof, shapes, "narrow", 300, 17000, options=["-F", 200])
    assert_all(stacks, r"\[cut\];(narrow;)+spin")
    assert max(stack.count(";") for stack in stacks) == 16384
    assert "over the limit on frames" in prof("report").stdout


@pytest.mark.full
@pytest.mark.parametrize("shape", ["300 240 20", "1 102400 20", "2000 400 20", "300 240 500"])
def test_deep_stacks_keep_their_split(prof, compiled, shape):
    prof("record", compiled("deep.c", "-O2", "-g"), *shape.split())
    report = prof.report("--parent", "^(often|seldom)$")
    assert rooted_share(report) >= 99
    assert_share(by_key(report["parents"], "parent")["often"]["total"], 75, report["samples"], 1)


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-omit-frame-pointer"])
def test_frame_pointers_keep_the_caller_of_a_leaf(ordinary_prof, compiled, flags):
    program = compiled(SHAPES, "-pthread", *flags.split())
    stacks = stacks_of(ordinary_prof, program, "calls", 200,
                       options=["--call-graph", "fp", "-F", 8000])
    assert_all(stacks, r"[^[].*;main;mid(;leaf)?|\[libc.*;main;mid(;leaf)?", ";(mid|leaf)$")
    assert share(stacks, ".*;leaf") > 0


def test_frame_pointers_reach_past_the_copy_and_into_threads(prof, compiled):
    program = compiled(SHAPES, "-O2", "-pthread", "-fno-omit-frame-pointer")
    options = ["--call-graph", "fp"]
    assert_all(stacks_of(prof, program, "levels", 100, 100, options=options),
               r"(?!\[cut).*main;(descend;){100}spin")
    assert_all(stacks_of(prof, program, "thread", 100, options=options),
               r"(?!\[cut).*worker;a;b;spin")


def test_frame_pointer_mode_without_any_is_cut(prof, shapes):
    stacks = stacks_of(prof, shapes, "levels", 100, 5, options=["--call-graph", "fp"])
    assert_all(stacks, r"\[cut\];descend;spin")


def test_no_call_graph(prof, shapes):
    assert_all(stacks_of(prof, shapes, "chain", 100, options=["--call-graph", "none"]),
               r"\[cut\];spin")
    assert "lbr" in prof("record", "--call-graph", "lbr", "true", status=None).stderr


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt",
                                   "-fuse-ld=lld", "-fuse-ld=mold"])
def test_plt_stubs(prof, compiled, flags):
    library = compiled("stacks/plugin.c", "-O2", "-shared", "-fPIC", "-DNAME=inner", "-DROOM=8")
    program = compiled("stacks/stubs.c", "-O2", library, *flags.split())
    # With some load addresses, a CPU takes no interrupt at the stub's one instruction.
    stacks = stacks_of(prof, "sh", "-c", "$0; $0; $0; $0; $0", program, options=["-F", 4000])
    assert_all(stacks, ROOT + "main;caller(;empty|;empty@plt)?", "(caller|empty|empty@plt)$")
    assert any(stack.endswith("caller;empty@plt") for stack in stacks), stacks


def test_vdso(prof, shapes):
    stacks = stacks_of(prof, shapes, "vdso", 200)
    assert_all(stacks, ROOT + "main;timing;read_clock;.*clock_gettime.*", "clock_gettime|vdso")
    assert by_key(prof.report("--sort", "dso")["rows"], "dso")["[vdso]"]["self"] > 30


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_signal_frames(prof, compiled, compiler):
    program = compiled(SHAPES, *OPTIMISED, compiler=compiler)
    expected = ROOT + "main;stuck;[^;]+;handler;spin"
    stacks = stacks_of(prof, program, "signal", 150)
    assert_all(stacks, expected)
    on_other_stack = stacks_of(prof, program, "altstack", 300)
    assert_true_or_cut(on_other_stack, expected)
    assert not any("decoy" in stack for stack in {**stacks, **on_other_stack})


@pytest.mark.sanitize
@pytest.mark.parametrize("shape, expected", [
    ("realigned", ROOT + "main;realigned;b;spin"),
    ("coroutine", r"(__start_context|\[libc[^;]*);coroutine;a;b;spin"),
    ("generated", ROOT + r"main;run_generated;\[[^;]*;called_back;b;spin"),
    ("forked", ROOT + "main;a;b;spin")])
def test_unusual_frames(prof, shapes, shape, expected):
    assert_all(stacks_of(prof, shapes, shape, 100), expected)


def test_library_replaced_at_the_same_address(prof, compiled, shapes):
    libraries = [compiled("stacks/plugin.c", "-O2", "-shared", "-fPIC", f"-DNAME={name}",
                          f"-DROOM={room}") for name, room in (("first", 200), ("second", 600))]
    stacks = stacks_of(prof, shapes, "plugins", 100, *libraries, options=ROOMY)
    first, second = (rf"enter \({path.parent.name}/plugin\)" for path in libraries)
    assert_all(stacks, ROOT + f"main;run_plugins;({first};first|{second};second);spin")
    assert 30 < share(stacks, ".*first;spin") < 70


def test_kernel_frames_stand_above_user_frames(root_prof, shapes):
    stacks = stacks_of(root_prof, shapes, "kernel", 200, event="task-clock")
    assert_all(stacks, ROOT + "main;in_kernel;[^;]*getppid;.*do_syscall_64.*", "ppid;.*do_syscall")


@pytest.mark.parametrize("launcher, shape, count", [
    ((), "children", 150), (("setarch", "-R"), "children", 150), ((), "births", 1000),
], ids=["children", "at fixed addresses", "births"])
def test_births_and_execs(root_prof, shapes, launcher, shape, count):
    """So few that their records fit in the ring, however long the recorder is kept from it."""
    stacks = stacks_of(root_prof, *launcher, shapes, shape, 5000, count, event="task-clock",
                       options=["-F", 10000, "--call-graph", "dwarf,16384", "-m", "16M"])
    assert not any("[unknown" in stack for stack in stacks)
    # In begin_new_exec the old stack is gone before any record says so. How long that lasts is the
    # kernel's affair: from nothing to 5% of a run.
    avoidable = r"\[cut\](?!;execve;.*;begin_new_exec).*"
    assert share(stacks, avoidable) < 2, [s for s in stacks if re.fullmatch(avoidable, s)]


def test_32_bit_program_has_right_leaves(prof, compiled):
    program = compiled("stacks/i386.c", "-m32", "-O2", "-static", "-nostdlib", "-fno-pie")
    try:
        subprocess.run([program], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert share(stacks_of(prof, program), r"\[cut\];spin") > 95
    assert "32-bit" in prof("report").stdout
