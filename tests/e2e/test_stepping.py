"""The unwinder at every instruction, against the true stack and against libunwind."""
import json
import shutil
import subprocess

import pytest
from guest import BUILD as GUEST_BUILD
from harness import FULL

SOURCE = "stacks/stepped.c"
LAZY = "-Wl,-z,lazy"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def step(build_dir, program, *options):
    result = subprocess.run([build_dir / "record" / "stepper", *options, program], text=True,
                            capture_output=True, check=True, timeout=600)
    return json.loads(result.stdout), result.stderr


def assert_true_everywhere(totals, complaints, least=1000):
    assert totals["steps"] > least
    assert (totals["wrong"], totals["cut"], totals["differing"]) == (0, 0, 0), complaints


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
