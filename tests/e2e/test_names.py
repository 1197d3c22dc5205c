"""Names from whatever built the program, wherever it runs."""
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness import NOBODY, ROOMY, WORKLOADS, by_key
from naming import CHAIN, INLINED, OUTLINED, build_id, copy_into, hottest, names, run, split_debug
from stores import wait_until

CATCH_UP = "echo ping >control; read ack <ack"


def record_in_step(prof, *command):
    """The command can run CATCH_UP, which ends once prof has read all that has happened so far.
    Tracing is off, since it would hold the command at each exec."""
    run("mkfifo", "-m", 666, "control", "ack", cwd=prof.folder)
    return prof("record", "--counts", "off", "--control", "fifo:control,ack", *command)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fuse-ld=bfd -no-pie -gdwarf-4"), ("gcc", "-fuse-ld=gold"),
    ("gcc", "-fuse-ld=mold -flto"), ("gcc", "-static"), ("clang", "-fuse-ld=lld -gdwarf-5"),
    ("clang", "-fuse-ld=lld -flto -no-pie -gdwarf-4"), ("clang", "-fuse-ld=lld -flto=thin")])
def test_toolchains(prof, compiled, compiler, flags):
    prof("record", compiled(*CHAIN, *flags.split(), compiler=compiler))
    assert hottest(prof) == INLINED
    assert hottest(prof, "--no-inline") == OUTLINED


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler, debug", [("g++", "-g"), ("clang++", "-g"), ("g++", "-g0")])
def test_copies_are_one_function_and_namesakes_are_not(prof, folder, compiler, debug):
    for part in "012":  # three files of one name
        source = copy_into(folder / part, WORKLOADS / "names" / "namesakes.cpp")
        run(compiler, "-O2", debug, "-c", f"-DPART={part}", "-DSECONDS=0.3",
            f"-I{WORKLOADS}/names", source.name, cwd=source.parent)
    run(compiler, *folder.glob("?/*.o"), "-o", folder / "namesakes")
    assert compiler != "g++" or "_Z5spliti.cold" in run("nm", folder / "namesakes")
    prof("record", "-F", 4999, *ROOMY, "./namesakes")  # each part outlasts a period
    box = "space::(anonymous namespace)::Box::"
    for style in [], ["--full-names"], ["--no-demangle"]:
        rows = [row["sym"] for row in prof.report("--percent-limit", 0, *style)["rows"]
                if row["dso"] == "namesakes"]
        counts = {word: sum(word in row for row in rows) for word in ("twin", "both", "split")}
        assert counts == {"twin": 3, "both": 1, "split": 1}, rows
    expected = {box + "both", "split"} | ({box + "only_inlined"} if debug == "-g" else set())
    assert expected <= names(prof)
    assert by_key(prof.report("--parent", "split")["parents"], "parent")["split"]["samples"] > 0


@pytest.mark.parametrize("mangling", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rust(prof, compiled, mangling):
    prof("record", compiled("names/generic.rs", "-O", "-g", *mangling, compiler="rustc"))
    assert {"generic::hot", "generic::main"} <= names(prof)
    assert any(re.fullmatch(r"generic::main::\{+closure.*", name) for name in names(prof))
    assert not [name for name in names(prof) if re.match(r"_R|_ZN|.*::h[0-9a-f]{16}", name)]
    assert not mangling or "generic::hot::<u64>" in names(prof, "--full-names")
    parents = by_key(prof.report("--parent", "generic::hot")["parents"], "parent")
    assert parents["generic::hot"]["total"] > 50


def test_go(prof, folder, build_dir):
    run("go", "build", "-o", folder / "inlining", WORKLOADS / "names" / "inlining.go",
        env={**os.environ, "GOCACHE": str(build_dir / "go-cache"), "GOPATH": str(folder)})
    prof("record", "./inlining")
    assert ("main.main", "main.cold", "main.helper") in {stack[-3:] for stack in prof.folded()}


def test_stripped_code_is_grouped_by_function(prof, compiled, folder):
    program = copy_into(folder, compiled(*CHAIN, "-rdynamic"))
    start = int(re.search(r"(\w+) t hot", run("nm", program))[1], 16)
    run("strip", program)
    prof("record", program)
    assert hottest(prof) == ("main", "outer", f"[chain+{start:#x}]")


@pytest.mark.sanitize
def test_a_program_that_deletes_itself(either_prof, compiled, folder):
    record_in_step(either_prof, copy_into(folder, compiled(*CHAIN)), "delete", CATCH_UP)
    assert not (folder / "chain").exists()
    assert hottest(either_prof) == INLINED
    assert by_key(either_prof.report()["rows"], "sym")["helper"]["dso"] == "chain"


def test_attaching_to_a_deleted_program(either_prof, compiled, folder):
    program = copy_into(folder, compiled(*CHAIN))
    with subprocess.Popen([program, "forever"], **either_prof.options) as process:
        try:
            program.unlink()
            shutil.copy(compiled(*CHAIN, "-DHOT=impostor"), program)
            either_prof("record", "-p", process.pid, "--duration", "500ms")
        finally:
            process.kill()
    assert hottest(either_prof) == INLINED
    assert by_key(either_prof.report()["rows"], "sym")["helper"]["dso"] == "chain"


def test_a_program_in_a_memfd(ordinary_prof, compiled):
    script = ("import os, sys; fd = os.memfd_create('hidden'); "
              "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, sys.argv[2:], {})")
    record_in_step(ordinary_prof, sys.executable, "-c", script, compiled(*CHAIN, "-DSECONDS=0.5"),
                   "hidden", "", CATCH_UP)
    assert hottest(ordinary_prof) == INLINED


def unshared(*flags):
    if subprocess.run(["unshare", *flags, "true"]).returncode:
        pytest.skip("it needs namespaces")
    return ["unshare", *flags, "sh", "-ec"]


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_mount_namespace(root_prof, compiled, folder, identity):
    flags = (*CHAIN, f"-Wl,--build-id={identity}")
    copy_into(folder / "box", compiled(*flags, "-DHOT=impostor"))
    record_in_step(root_prof, *unshared("-m"),
                   f"mount -t tmpfs none box; cp {compiled(*flags)} box; box/chain '' '{CATCH_UP}'")
    assert hottest(root_prof) == INLINED
    assert "impostor" not in names(root_prof)


@pytest.mark.parametrize("place", ["box/chain.debug", "/usr/lib/debug/.build-id/{}/{}.debug"])
def test_a_debug_file_in_a_container(root_prof, compiled, folder, place):
    program = copy_into(folder / "image", compiled(*CHAIN))
    place = place.format(build_id(program)[:2], build_id(program)[2:])
    split_debug(program, folder / "image" / "symbols")
    (folder / "box").mkdir()
    record_in_step(root_prof, *unshared("-m"),
                   "mount -t tmpfs none box; mount -t tmpfs none /usr/lib/debug;"
                   f"install -D image/symbols {place}; cp {program} box; box/chain '' '{CATCH_UP}'")
    assert hottest(root_prof) == INLINED


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_the_recording_outlives_the_binary(prof, compiled, folder, identity):
    program = copy_into(folder, compiled(*CHAIN, f"-Wl,--build-id={identity}"))
    prof("record", program)

    def reports():
        return prof.folded(), prof.report("-s", "sym,srcline")
    before = reports()
    assert any(row["srcline"].endswith("chain.c:18") for row in before[1]["rows"])
    shutil.copy(compiled(*CHAIN, f"-Wl,--build-id={identity}", "-DHOT=impostor"), program)
    assert reports() == before
    program.unlink()
    assert reports() == before


def record_unfinished(prof, folder, *command):
    """Kills the recorder once its file has more samples than the start of a program takes."""
    def samples():
        return json.loads(prof("report", "--json", status=None).stdout or "{}").get("samples", 0)

    with prof.start("record", *command, start_new_session=True) as recorder:
        try:
            wait_until(lambda: samples() >= 50)
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)
    assert not prof.report()["finished"]


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_an_unfinished_recording_takes_no_names_from_a_new_build(prof, compiled, folder, identity):
    program = copy_into(folder, compiled(*CHAIN, f"-Wl,--build-id={identity}"))
    record_unfinished(prof, folder, program, "forever")
    assert hottest(prof) == INLINED
    kept = folder / "root" / program.relative_to("/")
    kept.parent.mkdir(parents=True)
    program.rename(kept)
    assert "has gone" in prof("report").stderr
    shutil.copy(compiled(*CHAIN, f"-Wl,--build-id={identity}", "-DHOT=impostor"), program)
    assert "has changed" in prof("report").stderr
    assert not {"impostor", "hot", "outer"} & names(prof)
    assert hottest(prof, "--symfs", folder / "root") == INLINED


@pytest.mark.sanitize
@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("change", [": >chain", "cat other/chain >chain"])
def test_a_file_that_changes_under_the_recorder(prof, compiled, folder, identity, change):
    copy_into(folder, compiled(*CHAIN, f"-Wl,--build-id={identity}"))
    copy_into(folder / "other", compiled(*CHAIN, f"-Wl,--build-id={identity}", "-DHOT=impostor"))
    result = record_in_step(prof, "sh", "-ec", f"./chain; {CATCH_UP}; {change}")
    assert "chain was overwritten" in result.stderr
    assert hottest(prof)[-1].startswith("[chain+0x")
    assert "impostor" not in names(prof) and "__libc_start_main" in names(prof)


TRUE_ENTRY = "JS:*true_entry @scope/a.part.1"


@pytest.mark.sanitize
def test_the_later_entry_of_a_jit_map_wins(either_prof, compiled):
    os.unlink(either_prof("record", compiled("names/generated.c", "-O2")).stdout.strip())
    assert hottest(either_prof)[-1] == TRUE_ENTRY


@pytest.mark.parametrize("tamper, objection", [
    (f"chown {NOBODY} $map", "belongs to neither"), ("touch -d yesterday $map", "is older"),
    ("mv $map moved; ln -s $PWD/moved $map", "not a regular"),
    ("rm $map; mkfifo $map", "not a regular")])
def test_a_jit_map_that_cannot_be_trusted(root_prof, compiled, tamper, objection):
    program = compiled("names/generated.c", "-O2")
    result = root_prof("record", program, ":", tamper)
    os.unlink(result.stdout.strip())
    assert objection in result.stderr
    assert hottest(root_prof)[-1] == "[anon]"


def test_a_jit_map_in_a_container(root_prof, compiled, folder):
    copy_into(folder, compiled("names/generated.c", "-O2"))
    record_in_step(root_prof, *unshared("-mpf"),
                   f"mount -t tmpfs none /tmp; exec ./generated '{CATCH_UP}'")
    assert hottest(root_prof)[-1] == TRUE_ENTRY


def test_node(prof):
    script = ("function hotFunction() { let x = 0; for (let i = 0; i < 3e6; i++) x = x * 3 + i | 0;"
              " return x; } for (let i = 0; i < 100; i++) hotFunction(); console.log(process.pid)")
    pid = int(prof("record", "--native", "node", "--perf-basic-prof", "-e", script).stdout)
    os.unlink(f"/tmp/perf-{pid}.map")
    assert any("hotFunction" in name for name in names(prof))


def kernel_names(prof):
    return {row["sym"] for row in prof.report()["rows"] if row["dso"] == "[kernel]"}


def test_kernel_names_in_an_unfinished_recording(root_prof, folder):
    record_unfinished(root_prof, folder, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M")
    assert {"vfs_read", "ksys_read"} & kernel_names(root_prof)


def test_a_bpf_program_is_named_while_it_is_loaded(root_prof, compiled):
    program = compiled("names/bpf_loop.c", "-O2")
    with subprocess.Popen([program], stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout.readline() or b"[bpf]" not in open("/proc/kallsyms", "rb").read():
                pytest.skip("it needs a kernel that compiles BPF")
            root_prof("record", "-p", process.pid, "--duration", "300ms")
        finally:
            process.kill()
    assert re.fullmatch("bpf_prog_[0-9a-f]{16}_counting", hottest(root_prof)[-1])
