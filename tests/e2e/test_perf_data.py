"""Reading perf.data: files that perf records here, held against perf's own reading of them, and
made-up ones for other hardware."""
import json
import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import made_up_perf as made
import pytest
from harness import assert_share, by_key, repeats, required, symbol_address
from script_text import parse_script

pytestmark = pytest.mark.sanitize


def perf(prof, *arguments):
    done = subprocess.run([required("perf"), *map(str, arguments)], cwd=prof.folder, env=prof.env,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def perf_record(prof, *arguments, event="cpu-clock"):
    return perf(prof, "record", "--no-bpf-event", "-N", "-e", event, "-F", 2000, "-o", "perf.data",
                *arguments)


def leaves(text):
    """The time, thread, event, weight and file of each sample in `script -G`."""
    line = r"^ *(.+?) +(\d+) +(?:\[\d+\] +)?([\d.]+): +(\d+) +(\S+): .* \((?:.*/)?(.*)\)$"
    found = re.findall(line, text, re.M)
    assert len(found) == len(text.splitlines()) > 50
    return Counter((*fields, "" if file[0] == "[" else file) for *fields, file in found)


@pytest.fixture
def rollup(compiled):
    return compiled("rollup.c", "-O2", "-g")


@pytest.mark.parametrize("options", [
    "", "-g", "-z -m 8 --call-graph dwarf,1024", "-o -", "-o - -z -g", "--buildid-mmap",
    "-e page-faults/period=1/ --sample-cpu", "-e {task-clock,page-faults}:S",
])
def test_every_sample_is_the_one_that_perf_reads(prof, rollup, options):
    piped = perf_record(prof, *options.split(), "--", "sh", "-c",
                        f"{rollup} 400; ls -R /usr/include > /dev/null")
    if piped:
        (prof.folder / "perf.data").write_bytes(piped)
    contents = (prof.folder / "perf.data").read_bytes()
    ours = prof("script", "-G", "--ns", "-i", "perf.data").stdout
    theirs = perf(prof, "script", "-G", "--ns", "--no-inline", "-i", "perf.data").decode()
    assert leaves(ours) == leaves(theirs)
    assert " krava_a (" in ours and prof.report("-i", "perf.data")["finished"]
    from_pipe = prof("script", "-G", "--ns", "-i", "-", input=contents, text=False)
    assert from_pipe.stdout.decode() == ours


def test_stack_copies_give_perfs_stacks_and_the_share_that_perf_misses(prof, rollup):
    perf_record(prof, "--call-graph", "dwarf", rollup, repeats(600, 5000), event="cpu-clock:u")
    ours = parse_script(prof("script", "--ns", "--no-inline", "-i", "perf.data").stdout)
    theirs = parse_script(perf(prof, "script", "--ns", "--no-inline").decode())
    assert [sample.time for sample in ours] == [sample.time for sample in theirs]

    def shape(sample):  # libc has several names for some functions
        return [(f.object, f.name if f.object == str(rollup) else "") for f in sample.frames]
    whole = [(a, b) for a, b in zip(ours, theirs) if b.frames and b.frames[0].name == "_start"
             and b.frames[-1].name.startswith("krava_")]
    assert len(whole) > 0.9 * len(theirs)
    tail_call = [(str(rollup), "krava_g"), (str(rollup), "krava_d")]  # perf lacks the first
    assert all(shape(a) == shape(b) or shape(a) == shape(b)[:-1] + tail_call for a, b in whole)
    report = prof.report("-i", "perf.data", "--parent", "krava_g")
    assert_share(report["parents"][0]["total"], 20, report["samples"], slack=2)


def test_frame_pointer_chains_are_perfs(prof, compiled):
    perf_record(prof, "-g", compiled("rollup.c", "-O0"), 1000, event="cpu-clock:u")

    def from_main(text):
        stacks = ([frame.name for frame in sample.frames] for sample in parse_script(text))
        return Counter(tuple(names[names.index("main"):]) for names in stacks if "main" in names)
    ours = from_main(prof("script", "-i", "perf.data").stdout)
    assert ours == from_main(perf(prof, "script").decode())
    assert ours["main", "krava_g", "krava_a"]


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_rebuilt_program_lends_no_names(prof, rollup, compiled, options):
    program = prof.folder / "program"
    shutil.copy(rollup, program)
    perf_record(prof, *options, "--call-graph", "dwarf", program, 1500)
    old = prof.folder / "root" / program.relative_to("/")
    old.parent.mkdir(parents=True)
    shutil.copy2(program, old)
    shutil.copy(compiled("rollup.c", "-O1"), program)
    done = prof("export", "-f", "folded", "-i", "perf.data")
    assert "krava" not in done.stdout and "[program+0x" in done.stdout and "program" in done.stderr
    assert "main;krava_g;krava_a" in prof("export", "-f", "folded", "-i", "perf.data", "--symfs",
                                          "root").stdout


def test_kernel_names_come_only_from_the_same_kernel(root_prof):
    prof = root_prof
    perf_record(prof, "dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=200000")

    def kernel_names():
        rows = prof.report("-i", "perf.data")["rows"]
        return {row["sym"] for row in rows if row["dso"] == "[kernel]"}
    theirs = set(perf(prof, "script", "-F", "ip,sym").decode().split())
    assert len(kernel_names() & theirs) > 2
    build_id = re.search(rb"(\w+) \[kernel.kallsyms", perf(prof, "buildid-list"))[1].decode()
    path = prof.folder / "perf.data"
    path.write_bytes(path.read_bytes().replace(bytes.fromhex(build_id), os.urandom(20)))
    assert all(name.startswith("[kernel+0x") for name in kernel_names())


@pytest.mark.parametrize("options", ["-g", "-z -m 8 --call-graph dwarf,512", "-g -o -"])
def test_a_cut_or_damaged_file_gives_its_good_part(prof, rollup, options):
    contents = perf_record(prof, *options.split(), rollup, 400) or (
        prof.folder / "perf.data").read_bytes()

    def read(data):
        (prof.folder / "bad").write_bytes(data)
        done = prof("report", "--json", "-i", "bad", status=None)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout or "{}"), done.stderr
    whole, _ = read(contents)
    size = len(contents) if "-o -" in options else int.from_bytes(contents[48:56], "little")
    part, warning = read(contents[:size * 3 // 4 | 1])
    assert 0 < part["samples"] < whole["samples"] and not part["finished"] and "cut" in warning
    assert part["event"] == "cpu-clock"
    assert "header" in read(contents[:60])[1]
    generator = random.Random(5)
    for _ in range(repeats(8, 300)):
        damaged = bytearray(contents)
        for _ in range(20):
            damaged[generator.randrange(generator.choice([600, len(damaged)]))] ^= 0xff
        read(damaged)


def test_the_file_of_a_killed_perf_is_read(prof, rollup):
    perf_record(prof, rollup, 200)
    path = prof.folder / "perf.data"
    whole, contents = prof.report("-i", path), path.read_bytes()
    offset, size = (int.from_bytes(contents[at:at + 8], "little") for at in (40, 48))
    path.write_bytes(contents[:48] + bytes(8) + contents[56:offset + size])
    report = prof.report("-i", path)
    assert report["samples"] == whole["samples"] and not report["finished"]


def test_what_prof_cannot_read_is_named(prof, rollup):
    perf(prof, "stat", "record", "-e", "task-clock", "-o", "stat.data", "true")
    assert "perf stat report" in prof("report", "-i", "stat.data", status=1).stderr
    perf_record(prof, "--threads", "-o", "folder", rollup, 100)
    for path in "folder", "folder/data":
        assert "perf inject" in prof("report", "-i", path, status=1).stderr
    assert "big-endian" in prof("report", "-i", "-", input="2ELIFREP" * 20, status=1).stderr


@pytest.fixture(params=[made.file_form, made.pipe_form])
def save(prof, request):
    def write(records, attrs=(made.attr(),), features=None):
        (prof.folder / "made").write_bytes(request.param(attrs, records, features or {}))
        return "-i", "made"
    return write


def rows_of(prof, *options):
    return [json.loads(line) for line in prof("export", "-f", "rows", *options).stdout.splitlines()]


def test_a_process_that_perf_found_running_did_not_start_at_boot(prof, save):
    hour, pids = 3600 * 10 ** 9, struct.pack("<4I", made.PID, 1, made.PID, 1)
    end = hour + 250 * 10 ** 6
    options = save([made.comm("found", 0), made.sample(hour),
                    made.side_record(made.EXIT, pids + made.words(end), end)])
    assert re.search(r"0\.000 s +250\.00 ms +found", prof("report", "--processes", *options).stdout)


def test_a_sample_meets_the_names_and_mappings_of_its_time(prof, save):
    options = save([made.sample(20), made.sample(40), made.record(made.ROUND),
                    made.comm("new", 30), made.mapping("/no/new", 30),
                    made.comm("old", 10), made.mapping("/no/old", 10), made.record(made.ROUND)],
                   features={made.CLOCK: made.words(1, 1700000000 * 10 ** 9 + 5, 5)})
    assert [(row["time"], row["thread"], row["stack"][-1]) for row in rows_of(prof, *options)] == [
        (1700000000 * 10 ** 9 + 20, "old", "[old+0x10]"),
        (1700000000 * 10 ** 9 + 40, "new", "[new+0x10]")]


def test_each_kind_of_core_is_an_event(prof, save):
    attrs = [made.attr(4 << 32), made.attr(7 << 32)]
    features = {made.NAMES: made.names("cpu_core/cycles/", "cpu_atom/cycles/"), made.HYBRID: b""}
    options = save([made.sample(1), made.sample(2, event=2), made.sample(3, event=2)], attrs,
                   features)
    assert "each kind of core" in prof("report", *options).stdout
    assert prof.report(*options)["event"] == "cpu_atom/cycles/"
    assert prof.report(*options, "-e", "cpu_core/cycles/")["samples"] == 1
    prof("script", *options, "-o", "text")
    assert prof.report("-i", "text")["event"] == "cpu_atom/cycles/"
    assert prof.report(*save([made.sample(1, event=2)], attrs, features))["samples"] == 1


def test_namesake_events_are_not_added(prof, save):
    options = save([made.sample(1), made.sample(2, event=2)], [made.attr(), made.attr()])
    assert [row["event"] for row in rows_of(prof, *options)] == ["cycles", "cycles#2"]


def test_what_is_not_decoded_is_skipped_with_a_note(prof, save):
    branch = made.words(1, 2, 3, 4)
    trace = made.record(made.AUXTRACE, made.words(40000, 0, 0, 0, 0)) + bytes(40000)
    options = save([made.mapping("/no/host", 1), made.sample(2, more=branch), trace,
                    made.sample(3, more=branch, misc=made.GUEST_USER), made.record(200, bytes(8)),
                    made.side_record(made.READ, made.words(0, 9), 4)],
                   [made.attr(fields=made.WITH_BRANCHES)])
    text = prof("report", *options).stdout
    for words in "branch stacks", "processor trace", "virtual", "record -s":
        assert words in text
    report = prof.report(*options)
    assert report["finished"] and report["samples"] == 2
    assert by_key(report["rows"], "dso")["host"]["samples"] == 1


def test_a_loss_that_perf_writes_twice_counts_once(prof, save):
    options = save([made.sample(1), made.side_record(made.LOST, made.words(1, 5), 2),
                    made.side_record(made.LOST_SAMPLES, made.words(2), 3),
                    made.side_record(made.LOST_SAMPLES, made.words(6), 0)],
                   [made.attr(read_format=made.FORMAT_LOST)])
    assert prof.report(*options)["lost"] == 8


def test_an_address_that_contradicts_its_mode_is_unknown(prof, save):
    kernel = 0xffffffff81000000
    options = save([made.mapping("[kernel.kallsyms]_text", 0, kernel, made.KERNEL),
                    made.mapping("/no/program", 1), made.sample(2, misc=made.KERNEL),
                    made.sample(3, ip=kernel), made.sample(4, ip=kernel, misc=made.KERNEL)])
    rows = prof.report(*options, "-s", "dso")["rows"]
    assert {row["dso"]: row["samples"] for row in rows} == {"[unknown]": 2, "[kernel]": 1}


def test_a_precise_sample_has_its_own_address_as_its_leaf(prof, save, compiled):
    """The chain is that of the interrupt, which comes a few instructions later."""
    program = compiled("rollup.c", "-O0", "-no-pie")
    main, caller, callee = (symbol_address(program, name) + 12
                            for name in ("main", "krava_g", "krava_a"))
    kernel = 0xffffffff81000000

    def stack(ip, *chain):
        options = save([made.mapping(str(program), 1, 0x400000, size=0x10000),
                        made.sample(2, ip=ip, more=made.chain(*chain))],
                       [made.attr(fields=made.WITH_CHAIN, flags=made.PRECISE)])
        return [name for name in rows_of(prof, *options)[0]["stack"] if "cut" not in name
                and "truncated" not in name]
    user = made.CONTEXT_USER
    assert stack(caller, user, caller + 4, main) == ["main", "krava_g"]
    assert stack(caller, user, callee, caller + 4, main) == ["main", "krava_g"]
    assert stack(callee, user, caller, main) == ["main", "krava_g", "krava_a"]
    assert stack(caller, made.CONTEXT_KERNEL, kernel, user, caller, main) == ["main", "krava_g"]


def test_an_event_of_user_space_has_no_leaf_in_the_kernel(prof, save):
    late = made.sample(2, ip=0xffffffff81000000, misc=made.KERNEL,
                       more=made.chain(made.CONTEXT_USER, 0x1010))
    options = save([made.mapping("/no/program", 1), late],
                   [made.attr(fields=made.WITH_CHAIN, flags=made.EXCLUDE_KERNEL)])
    assert rows_of(prof, *options)[0]["stack"][-1] == "[program+0x10]"
    assert "root" not in prof("report", *options).stdout


def test_a_namesake_of_another_machines_program_lends_no_names(prof, save, rollup):
    ip = symbol_address(rollup, "main")
    records = [made.mapping(str(rollup), 1, start=0, size=ip + 1), made.sample(2, ip=ip)]
    assert prof.report(*save(records))["rows"][0]["sym"] == "main"
    elsewhere = {made.HOST: made.sized("elsewhere"), made.RELEASE: made.sized("3.4.0")}
    assert prof.report(*save(records, features=elsewhere))["rows"][0]["sym"] == f"[rollup+{ip:#x}]"


def test_deferred_user_frames_join_their_samples(prof, save):
    def deferred(time, cookie, *kernel):
        return made.sample(time, period=time, misc=made.KERNEL if kernel else made.USER,
                           more=made.chain(*kernel, made.CONTEXT_DEFERRED, cookie))

    def frames(time, cookie, *addresses):
        return made.side_record(made.DEFERRED, made.words(cookie) + made.chain(*addresses), time)

    in_kernel = made.CONTEXT_KERNEL, 2 ** 64 - 0x10000
    options = save([made.mapping("/no/app", 1), deferred(2, 1, *in_kernel),
                    deferred(3, 1, *in_kernel), frames(4, 1, 0x1010, 0x1101),
                    deferred(5, 2, *in_kernel), deferred(6, 3), frames(7, 3, 0x1020, 0x1201),
                    deferred(8, 4), frames(9, 5, 0x1030)], [made.attr(fields=made.WITH_CHAIN)])
    assert {row["weight"]: [name for name in row["stack"] if "app" in name]
            for row in rows_of(prof, *options)} == {
        2: ["[app+0x100]", "[app+0x10]"], 3: ["[app+0x100]", "[app+0x10]"], 5: [],
        6: ["[app+0x200]", "[app+0x20]"], 8: ["[app+0x10]"]}


def test_what_a_filter_drops_is_not_lost(prof, save):
    dropped = made.side_record(made.LOST_SAMPLES, made.words(90), 0, misc=1 << 15)
    report = prof.report(*save([made.sample(1), dropped]))
    assert report["lost"] == 0 and "--filter left out 90 samples" in report["notes"][0]


@pytest.mark.parametrize("raw", [False, True])
def test_off_cpu_sums_have_names_and_do_not_stretch_the_run(prof, save, raw):
    def wait(time, length):
        frames = made.chain(made.CONTEXT_USER, 0x1020, 0x1201)
        if not raw:
            return made.sample(time, event=2, period=length, more=frames)
        inner = struct.pack("<II", made.PID, made.PID) + made.words(length) + frames + bytes(12)
        return made.sample(time, event=2, more=struct.pack("<I", len(inner)) + inner)

    second = 10 ** 9
    leave = made.side_record(made.EXIT,
                             struct.pack("<4I", *[made.PID] * 4) + made.words(3 * second),
                             3 * second)
    options = save([made.mapping("/no/app", second), made.sample(2 * second),
                    wait(2 * second, second), leave, wait(2 ** 64 - 2 ** 32, second // 2)],
                   [made.attr(), made.attr(fields=made.WITH_RAW if raw else made.WITH_CHAIN)],
                   {made.NAMES: made.names("cycles", "offcpu-time")})
    assert "(2.00 s)" in prof("report", *options).stdout
    assert prof.folded(*options, "-e", "offcpu-time") == {
        ("[cut]", "[app+0x200]", "[app+0x20]"): 3 * second // 2}
