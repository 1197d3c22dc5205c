"""The unwinder at every instruction, against the true stack and against libunwind."""
import json
import shutil
import subprocess

import pytest
from guest import BUILD as GUEST_BUILD
from harness import FULL

SOURCE = "stacks/stepped.c"
JUMPS = "stacks/jumps.c"
LAZY = "-Wl,-z,lazy"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def step(build_dir, program, *options, arguments=()):
    result = subprocess.run([build_dir / "record" / "stepper", *options, program, *arguments],
                            text=True, capture_output=True, check=True, timeout=600)
    return json.loads(result.stdout.splitlines()[-1]), result.stderr


def assert_true_everywhere(totals, complaints, least=1000):
    assert totals["steps"] > least
    assert [totals[key] for key in ("wrong", "cut", "differing", "unrun")] == [0] * 4, complaints


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [
    "-O0", pytest.param("-O2", marks=pytest.mark.sanitize), "-O2 -fno-omit-frame-pointer",
    "-Os -fuse-ld=lld", "-O3 -fuse-ld=mold", "-O2 -static",
    "-O2 -fcf-protection -Wl,-z,ibtplt"])
def test_true_stack_at_every_instruction(build_dir, compiled, compiler, flags):
    totals, complaints = step(build_dir, compiled(SOURCE, LAZY, *flags.split(), compiler=compiler))
    assert_true_everywhere(totals, complaints)
    # Only the huge frame and the other stack need more than the copy.
    assert totals["inferred"] < 200
    # libunwind finds no tables in a static program, which has no .eh_frame_hdr.
    assert totals["compared"] > 0.75 * totals["steps"] or "-static" in flags


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_with_debug_frame_alone(build_dir, compiled, compiler):
    program = compiled(SOURCE, "-O2", "-g", *NO_TABLES.split(), compiler=compiler)
    totals, complaints = step(build_dir, program)
    assert_true_everywhere(totals, complaints)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -static"])
def test_musl_which_has_no_tables(build_dir, compiled, flags):
    totals, complaints = step(build_dir, compiled(SOURCE, *flags.split(), compiler="musl-gcc"))
    assert totals["wrong"] == 0, complaints
    assert totals["cut"] < 0.02 * totals["steps"], complaints


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_from_exec_to_exit(build_dir, compiled, compiler):
    totals, complaints = step(build_dir, compiled(SOURCE, "-O2", compiler=compiler), "--all")
    assert_true_everywhere(totals, complaints, least=50000)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O2", "-Os -fuse-ld=lld", "-O2 -fno-plt -fuse-ld=mold"])
def test_restored_frames_have_run(build_dir, compiled, compiler, flags):
    flags = [LAZY, *flags.split()]
    library = compiled(JUMPS, "-DLIBRARY", "-shared", "-fPIC", *flags, compiler=compiler)
    totals, complaints = step(build_dir, compiled(JUMPS, library, *flags, compiler=compiler))
    assert_true_everywhere(totals, complaints, least=300)
    assert totals["restored"] > 200


@pytest.mark.full
@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", "create table t as select 1 as a union select 2; select sum(a) from t"],
    ["ls", "-l", "/usr"], ["c++filt", "_ZNSt6vectorIiSaIiEE9push_backERKi"]], ids=lambda c: c[0])
def test_restored_frames_of_real_programs(build_dir, command):
    totals, complaints = step(build_dir, shutil.which(command[0]), "--all", arguments=command[1:])
    assert totals["unrun"] == 0 < totals["restored"], complaints


def test_on_arm64(guest):
    subprocess.run(["cmake", "--build", GUEST_BUILD, "--target", "stepper"], check=True)
    shutil.copy(GUEST_BUILD / "record" / "stepper", guest.folder)
    builds = {"signing": "-O2 -mbranch-protection=standard"}
    if FULL:
        builds.update(plain="-O0", bare="-O2 -fomit-frame-pointer")
    for name, flags in builds.items():
        guest.compile(SOURCE, LAZY, *flags.split(), name=name)
    output = guest.run("unset LD_BIND_NOW\n" + "".join(
        f"section {name}; stepper ./{name} 2>&1\n" for name in builds))
    for name in builds:
        assert_true_everywhere(json.loads(output[name].splitlines()[-1]), output[name])
