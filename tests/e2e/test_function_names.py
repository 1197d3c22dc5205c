"""Code goes by the name of the function in the source that it came from."""
import platform
import re

import pytest
from harness import WORKLOADS, by_key, required
from naming import hottest, names, run

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86-64 code")


def own_rows(prof, program):
    """The program's functions that have samples of their own."""
    rows = prof.report("--no-inline", "--sort", "dso,sym")["rows"]
    return [row["sym"] for row in rows if row["dso"] == program.name and row["self"] > 2]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2 -DEXTERNAL"), ("gcc", "-O2 -g"), ("g++", "-O2 -g -DEXTERNAL -flto"),
    ("clang", "-O2 -DEXTERNAL -no-pie -fno-pic"), ("clang", "-O2 -g"),
    ("clang", "-O0 -g -DEXTERNAL")])
def test_parallel_regions_and_versions(prof, compiled, compiler, flags):
    program = compiled("names/regions.c", "-fopenmp", *flags.split(), compiler=compiler)
    prof("record", "-e", "task-clock:u", program,
         env={"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"})
    assert not [name for name in names(prof) if re.search(r"(solve|versioned)\.|\.omp", name)]
    report = prof.report("--parent", "^(solve|versioned)$")
    shares = {row["parent"]: row["total"] for row in report["parents"]}
    # The rest is the OpenMP library. One region or task that missed its function would be 30%.
    sampled = 100 - shares.pop("[unsampled]", 0)
    assert shares.pop("[other]", 0) < 0.2 * sampled
    assert sorted(shares) == ["solve", "versioned"]


def test_ocaml(prof, folder):
    (folder / "mill.ml").write_bytes((WORKLOADS / "names" / "mill.ml").read_bytes())
    run(required("ocamlopt"), "mill.ml", "-o", "mill", cwd=folder)
    prof("record", "./mill")
    assert re.fullmatch(r"Mill\.grind_\d+", hottest(prof)[-1])
    assert hottest(prof, "--no-demangle")[-1].startswith("camlMill")


@pytest.mark.parametrize("flags", ["-O0", "-O2 -g"])
def test_fortran(prof, folder, flags):
    run(required("gfortran"), *flags.split(), WORKLOADS / "names" / "mill.f90", "-o", "mill",
        cwd=folder)
    prof("record", "./mill")
    assert hottest(prof)[-1] == "mill::grind"


@pytest.mark.parametrize("marker, shown", [("adainit", "mill.grind"), ("other", "mill__grind")])
def test_ada_only_in_a_program_of_gnat(prof, compiled, marker, shown):
    prof("record", compiled("names/merged.c", "-O1", "-Drunning=mill__grind", f"-Didle={marker}"))
    assert shown in names(prof) and "mill__grind" in names(prof, "--no-demangle")


@on_x86
@pytest.mark.parametrize("source", ["sums.asm", "sums.s"])
def test_assembly_without_sizes(prof, folder, source):
    assembler = [required("nasm"), "-felf64"] if source.endswith("asm") else ["as"]
    run(*assembler, WORKLOADS / "names" / source, "-o", folder / "sums.o")
    run("cc", "sums.o", "-o", "sums", cwd=folder)
    prof("record", "./sums")
    assert sorted(own_rows(prof, folder / "sums")) == ["first", "main"]
    assert "dec" in prof("annotate", "first").stdout


@on_x86
def test_a_label_reaches_only_through_a_full_table(prof, folder):
    source = (WORKLOADS / "names" / "sums.s").read_text()
    (folder / "sums.s").write_text(source.replace("first:", ".globl before\nbefore: ret\nfirst:"))
    run("cc", "sums.s", "-o", "sums", cwd=folder)
    run("strip", "-x", folder / "sums")
    prof("record", "./sums")
    assert "before" not in names(prof)


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_merged_functions_have_both_names(prof, compiled, linker):
    program = compiled("names/merged.c", "-O1", "-g", "-ffunction-sections", f"-fuse-ld={linker}",
                       "-Wl,--icf=all")
    if linker == "mold" and not {"idle", "running"} <= set(run("nm", program).split()):
        pytest.skip("this mold leaves no symbol for a function that it has merged")
    prof("record", program)
    # mold makes every symbol of a program local, and so a weak alias looks like a function.
    single = "single | also_single" if linker == "mold" else "single"
    assert sorted(own_rows(prof, program)) == ["idle | running", single]
    parents = by_key(prof.report("--parent", "running")["parents"], "parent")
    assert parents["idle | running"]["total"] > 20


def test_the_entry_of_the_dynamic_linker(prof):
    """It starts several times, since in a rare layout no initialiser meets a new page."""
    prof("record", "-e", "page-faults:u", "-c", 1, "env", "env", "env", "true")
    roots = {stack[0] for stack in prof.folded() if {"_dl_start", "_dl_init"} & {*stack}}
    assert roots == {"_start", "_dl_start_user"}
