"""Debug information in each of its forms and places, whole or damaged."""
import functools
import lzma
import os
import random
import re
import shutil
import subprocess

import pytest
from harness import WORKLOADS, repeats
from naming import (CHAIN, INLINED, OUTLINED, build_id, copy_into, hottest, name_addresses, names,
                    parse_frames, run, seeded_addresses, split_debug)


@functools.cache
def demangled(name):
    return run("c++filt", name)


def same_function(ours, theirs, aliases):
    """Where DWARF has no linkage name, llvm-symbolizer gives the bare one, and prof a fuller."""
    ours, theirs = (re.sub(r"\.(cold|isra|part|constprop)\b.*", "", it) for it in (ours, theirs))
    if ours == theirs or aliases.get(ours, 0) == aliases.get(theirs, 1):
        return True
    if theirs.startswith("_Z"):  # one constructor has several linkage names
        return demangled(ours) == demangled(theirs)
    if ours.startswith("::"):
        return ours.endswith("::" + theirs)
    bare = theirs.split("<")[0].lstrip("~")
    return f"{len(bare)}{bare}" in ours or (bare.startswith("operator") and ours.startswith("_Z"))


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-5"),
    *(pytest.param(compiler, flags, marks=pytest.mark.full) for compiler, flags in [
        ("clang++", "-gdwarf-5"),
        ("g++", "-gdwarf-4"), ("clang++", "-gdwarf-4 -fuse-ld=lld"), ("g++", "-g -flto")])])
def test_agreement_with_llvm_symbolizer(build_dir, compiled, compiler, flags):
    program = compiled("inlined.cpp", "-O2", *flags.split(), compiler=compiler)
    addresses = seeded_addresses(program, 10000)
    text, warnings = name_addresses(build_dir, program, addresses)
    assert not warnings
    ours = parse_frames(text)
    theirs = parse_frames(run("llvm-symbolizer", "--no-demangle", f"--obj={program}",
                              input="\n".join(map(hex, addresses)),
                              env={**os.environ, "DEBUGINFOD_URLS": ""}))
    aliases = {line.split()[2]: line.split()[0]
               for line in run("nm", "--defined-only", program).splitlines()}
    assert len(ours) == len(theirs) == 10000 and sum(map(len, ours)) > 20000
    for address, mine, other in zip(addresses, ours, theirs):
        if other[0][0] == "__clang_call_terminate":  # no DWARF: theirs is the symbol table's file
            other = [(name, "??", line) for name, _, line in other]
        assert [frame[1:] for frame in mine] == [
            (os.path.normpath(file), line) for _, file, line in other], hex(address)
        for (name, *_), (expected, *_) in zip(mine, other):
            assert same_function(name, expected, aliases), (hex(address), name, expected)


@pytest.mark.sanitize
@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(build_dir, compiled, folder, method):
    plain = compiled(*CHAIN)
    run("objcopy", f"--compress-debug-sections={method}", plain, folder / "packed")
    assert (folder / "packed").stat().st_size < plain.stat().st_size
    addresses = seeded_addresses(plain, 300)
    expected = name_addresses(build_dir, plain, addresses)
    assert "helper\n" in expected[0]
    assert name_addresses(build_dir, folder / "packed", addresses) == expected


def test_discarded_code_lends_no_lines(build_dir, folder):
    """An unused function's lines are left at address 0, from where they reach real code."""
    (folder / "a.c").write_text("volatile int v;\nvoid unused(void) {\n" + "v++;\n" * 2000
                                + "}\nint main(void) { v--; return v * v; }\n")
    run("gcc", "-g", "-ffunction-sections", "-Wl,--gc-sections", "a.c", cwd=folder)
    text, _ = name_addresses(build_dir, folder / "a.out", seeded_addresses(folder / "a.out", 200))
    assert {(name, line) for (name, _, line), in parse_frames(text)} == {("main", 2004),
                                                                         ("_start", 0)}


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold",
    "-fuse-ld=lld", "-fuse-ld=mold"])
def test_plt_stubs(build_dir, compiled, flags):
    program = compiled(*CHAIN, *flags.split())
    calls = re.findall(r"(?:call|bl)\s+(\w+) <(\w+)(?:@|\$)plt>", run("objdump", "-d", program))
    assert {"clock", "unlink", "system"} <= {name for _, name in calls}
    for offset in 0, 5:
        text, _ = name_addresses(build_dir, program, [int(at, 16) + offset for at, _ in calls])
        assert [frames[0][0] for frames in parse_frames(text)] == [f"{n}@plt" for _, n in calls]


@pytest.mark.sanitize
def test_mini_debug_info(prof, compiled, folder):
    program = copy_into(folder, compiled(*CHAIN, "-rdynamic"))
    split_debug(program, folder / "mini")
    run("objcopy", "-S", "-w", "--keep-symbol=hot*", folder / "mini")
    (folder / "mini").write_bytes(lzma.compress((folder / "mini").read_bytes()))
    run("objcopy", "--add-section", f".gnu_debugdata={folder}/mini", program)
    prof("record", program)
    assert hottest(prof) == OUTLINED


@pytest.mark.sanitize
@pytest.mark.parametrize("identity, place", [("sha1", "info"), ("none", ".debug/info")])
def test_debuglink(prof, compiled, folder, identity, place):
    program = copy_into(folder, compiled(*CHAIN, f"-Wl,--build-id={identity}"))
    split_debug(program, folder / place)
    run("objcopy", f"--add-gnu-debuglink={folder / place}", program)
    prof("record", program)
    other = compiled(*CHAIN, f"-Wl,--build-id={identity}", "-DHOT=impostor")
    run("objcopy", "--only-keep-debug", other, folder / place)
    assert hottest(prof) == INLINED
    assert "from another build" in prof("record", program).stderr
    assert not {"hot", "impostor"} & names(prof)


def test_debug_dir(prof, compiled, folder):
    program = copy_into(folder, compiled(*CHAIN))
    identity = build_id(program)
    debug = folder / "store" / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    split_debug(program, debug)
    prof("record", program)
    program.unlink()
    assert "hot" not in names(prof)
    assert hottest(prof, "--debug-dir", "store") == INLINED
    assert hottest(prof, "--debug-dir", "store", "--no-inline") == OUTLINED
    os.truncate(debug, debug.stat().st_size // 2)
    assert "truncated or corrupt" in prof("report", "--debug-dir", "store").stderr


def shrink_with_dwz(compiled, folder, *options):
    programs = [copy_into(folder, compiled(*CHAIN)), folder / "sibling"]
    shutil.copy(compiled(*CHAIN, "-DSECONDS=1"), programs[1])
    run("dwz", *options, "-m", folder / "common.debug", *programs)
    return programs[0]


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [(), ("--dwarf-5",)], ids=["gnu_debugaltlink", "debug_sup"])
def test_dwz(prof, compiled, folder, options):
    program = shrink_with_dwz(compiled, folder, *options)
    prof("record", program)
    assert hottest(prof) == INLINED
    shutil.copy(compiled(*CHAIN), folder / "common.debug")
    assert "common.debug, which is missing" in prof("record", program).stderr
    assert hottest(prof) == OUTLINED


def test_debuginfod(prof, compiled, folder):
    program = shrink_with_dwz(compiled, folder)
    split_debug(program, folder / "served" / "chain.debug")
    (folder / "common.debug").rename(folder / "served" / "common.debug")
    prof("record", program)
    # The server cannot be told an address, so it gets a network that has only loopback.
    if subprocess.run(["unshare", "-rn", "ip", "link", "set", "lo", "up"]).returncode:
        pytest.skip("it needs a network namespace")
    script = f"""
        ip link set lo up
        debuginfod -d :memory: -p 8002 -F served 2>log & trap "kill -KILL $!; wait" EXIT
        until grep -q 'started http' log; do kill -0 $!; sleep 0.1; done
        {prof.program} export -f folded >unasked
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/downloads
        for try in $(seq 100); do
            rm -rf downloads
            {prof.program} export -f folded >asked 2>notes
            grep -q 'hot;helper' asked && break || sleep 0.2
        done"""
    environment = {key: value for key, value in prof.env.items() if "proxy" not in key.lower()}
    run("unshare", "-rn", "sh", "-ec", script, cwd=folder, env=environment, timeout=120)
    assert ";".join(INLINED) in (folder / "asked").read_text()
    assert not re.search(r"\bouter\b", (folder / "unasked").read_text())
    assert "downloading debug information for chain" in (folder / "notes").read_text()


@pytest.mark.parametrize("compiler, version", [("gcc", 4), ("gcc", 5), ("clang", 4), ("clang", 5)])
def test_split_dwarf(prof, folder, compiler, version):
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", WORKLOADS / CHAIN[0],
        cwd=folder)
    run(compiler, "chain.o", "-o", "chain", cwd=folder)
    assert "DWARF" not in prof("record", "./chain").stderr
    assert hottest(prof) == INLINED

    (folder / "chain.dwo").rename(folder / "away")
    assert "split DWARF (chain.dwo) is missing" in prof("record", "./chain").stderr
    assert hottest(prof) == OUTLINED
    (folder / "away").rename(folder / "chain.dwo")
    assert hottest(prof) == INLINED


def all_frames(build_dir, program):
    start, size = (int(number, 16) for number in re.search(
        r"\.text +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", program)).groups())
    frames, warnings = name_addresses(build_dir, program, range(start, start + size))
    assert not warnings
    return frames


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler, flags, packer", [
    pytest.param("g++", "-gdwarf-4", "dwp", marks=pytest.mark.full),
    ("clang++", "-gdwarf-5", "llvm-dwp"),
    pytest.param("clang++", "-gdwarf-4", "llvm-dwp", marks=pytest.mark.full),
    pytest.param("clang++", "-gdwarf-5 -ffunction-sections", "llvm-dwp", marks=pytest.mark.full)])
def test_a_package_gives_what_its_units_give(build_dir, folder, compiler, flags, packer):
    options = ["-O2", "-gsplit-dwarf", *flags.split(), "-c"]
    run(compiler, *options, WORKLOADS / "inlined.cpp", cwd=folder)
    run(compiler, *options, "-xc", "-Dmain=second", WORKLOADS / CHAIN[0], cwd=folder)
    run(compiler, "inlined.o", "chain.o", "-o", "both", cwd=folder)
    expected = all_frames(build_dir, folder / "both")
    assert "helper" in expected
    run(packer, "chain.dwo", "inlined.dwo", "-o", "both.dwp", cwd=folder)
    for unit in folder.glob("*.dwo"):
        unit.unlink()
    assert all_frames(build_dir, folder / "both") == expected

    image = bytearray((folder / "both.dwp").read_bytes())
    sections = sections_of(folder / "both.dwp")
    for seed in range(repeats(10, 300)):
        damaged, chance = image.copy(), random.Random(seed)
        start, size = sections[chance.choice([".debug_cu_index", ".debug_info.dwo"])]
        for _ in range(3):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        (folder / "both.dwp").write_bytes(damaged)
        assert name_addresses(build_dir, folder / "both", range(0x1000, 0x3000, 7))[0]


def test_a_supplement_gives_what_the_program_gave(build_dir, compiled, folder):
    program = copy_into(folder, compiled("inlined.cpp", "-O2", "-gdwarf-5", compiler="g++"))
    expected = all_frames(build_dir, program)
    run("dwz", "--dwarf-5", "-m", folder / "common", program, shutil.copy(program, folder / "twin"))
    assert ".debug_sup" in sections_of(program)
    assert all_frames(build_dir, program) == expected


def sections_of(program):
    table = re.findall(r"\] (\.\S+) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program))
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in table}


@pytest.mark.sanitize
@pytest.mark.parametrize("part, left", [
    (".debug_info", OUTLINED), (".debug_abbrev", OUTLINED), (".debug_line", OUTLINED),
    (".debug_str", OUTLINED), (".symtab", INLINED), (".shstrtab", None), ("the end", None)])
def test_damage_costs_only_that_objects_names(prof, compiled, folder, part, left):
    program = copy_into(folder, compiled(*CHAIN))
    image = bytearray(program.read_bytes())
    if part == "the end":
        del image[sections_of(program)[".debug_info"][0] + 50:]
    else:
        offset, size = sections_of(program)[part]
        image[offset:offset + size] = b"\x12" * size if part == ".symtab" else b"\xee" * size
    program.write_bytes(image)
    assert re.search("chain (is|are).* corrupt", prof("record", program).stderr)
    assert "__libc_start_main" in names(prof)
    if left:
        assert hottest(prof) == left
    else:
        assert all(name.startswith("[chain+0x") for name in hottest(prof)[-3:])


@pytest.mark.sanitize
def test_random_damage_is_survived(build_dir, compiled, folder):
    program = compiled("names/namesakes.cpp", "-O2", "-g", "-DPART=0", "-shared", "-fPIC")
    whole = program.read_bytes()
    addresses = [*seeded_addresses(program, 100), *range(4128, 4200, 8)]
    parts = [part for part in sections_of(program).values() if part[1]]
    parts += [(len(whole) - 2000, 2000)] * 5
    generator, warned = random.Random(1), 0
    for _ in range(repeats(100, 3000)):
        image = bytearray(whole)
        for offset, size in generator.choices(parts, k=12):
            at = min(offset + generator.randrange(size), len(image) - 1)
            image[at] = generator.randrange(256)
        (folder / "damaged").write_bytes(image)
        warned += "corrupt" in name_addresses(build_dir, folder / "damaged", addresses)[1]
    assert warned


@pytest.mark.sanitize
def test_stripped_go_is_named_from_its_own_table_however_damaged(build_dir, go_built, folder):
    program = go_built("stacks/chain.go")
    run("strip", program, "-o", folder / "stripped")
    symbols = re.findall(r"^(\w+) \w+ [tT] ([\w.]+?)(?:\.abi0)?$", run("nm", "-S", program), re.M)
    symbols = {int(at, 16): name for at, name in symbols if name.startswith(("runtime", "main"))}
    text, _ = name_addresses(build_dir, folder / "stripped", symbols)
    assert len(symbols) > 500 and [found[0][0] for found in parse_frames(text)] == [
        *symbols.values()]

    whole = (folder / "stripped").read_bytes()
    offset, size = sections_of(folder / "stripped")[".gopclntab"]
    generator = random.Random(1)
    for _ in range(repeats(20, 1000)):
        image = bytearray(whole)
        for reach in (72, *[size] * 2000):  # the header, and all of it
            image[offset + generator.randrange(reach)] = generator.randrange(256)
        (folder / "damaged").write_bytes(image)
        name_addresses(build_dir, folder / "damaged", symbols)
