"""perf script's text, pprof files and gzip, as the real tools write them."""
import gzip
import re
import subprocess
from collections import Counter

import pytest
from forge import varints
from harness import SAMPLES_ONLY, by_key, required
from runtimes import conda

pytestmark = pytest.mark.sanitize

SCRIPT = """\
Web Content 7/8 [001] 100.250000: 300 cycles:u:
\t 1180 inner+0x10 (inlined)
\t 1180 std::function<void (int)>::operator()(int) const+0x10 (/opt/my app (deleted))
\t 1078 _start+0x8 (/opt/app)

pool 12 7/9 [000] 100.750000: 100 cycles:u:
\tffffffff81000010 schedule+0x1 ([kernel.kallsyms])
\t 2000 [unknown] (/lib/libz.so.1)

"""
STACKS = {("_start", "std::function<void (int)>::operator()(int) const", "inner"): 300,
          ("[cut]", "[libz.so.1]", "schedule"): 100}


def run(prof, *command):
    return subprocess.run(list(map(str, command)), cwd=prof.folder, env=prof.env, check=True,
                          stdin=subprocess.DEVNULL, capture_output=True).stdout


def save(prof, contents, name="in"):
    (prof.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "-i", name


def leaves(stacks):
    weights = Counter()
    for stack, weight in stacks.items():
        weights[stack[-1]] += weight
    return weights


@pytest.mark.parametrize("text", [
    SCRIPT,
    SCRIPT.rstrip(),
    "\ufeff" + SCRIPT.replace("\n", "\r\n"),
    "# ========\n# cmdline : perf record\n#\n\n" + SCRIPT,
    SCRIPT.replace("\t", "    "),
    SCRIPT.replace("\n\n", "\n"),
    SCRIPT.replace("(inlined)\n", "(inlined)\n  app.c:12\n"),
    "app 7 [001] 100.100000: PERF_RECORD_COMM exec: app:7/7\nPERF_RECORD_FINISHED_ROUND\n" + SCRIPT,
    re.sub(r" 100\.\d+:", "", SCRIPT),
    SCRIPT.replace("\n", "\n\n"),
    re.sub(r" 7/\d .*: (\d+)", lambda match: f" {match[1]:>10}", SCRIPT),
    SCRIPT.replace("(/lib/libz.so.1)", "(/lib/libz.so.1) ilen: 3 insn: 48 89 05"),
], ids=range(12))
def test_every_layout_of_a_script_gives_the_same_stacks(prof, text):
    assert prof.folded(*save(prof, text)) == STACKS


def test_a_script_keeps_threads_times_and_objects(prof):
    options = save(prof, SCRIPT + "app 7 [001] 100.800000: PERF_RECORD_LOST lost 5\n")
    report = prof.report(*options, "-s", "comm,pid,tid,cpu,dso", "--no-children")
    assert [tuple(row[key] for key in ("comm", "pid", "tid", "cpu", "dso"))
            for row in report["rows"]] == [("Web Content", 7, 8, 1, "my app (deleted)"),
                                           ("pool 12", 7, 9, 0, "[kernel]")]
    assert (report["event"], report["lost"]) == ("cycles:u", 5)
    assert prof.report(*options, "--time", "0.4,0.6")["weight"] == 100
    assert "line 10 " in prof("report", *save(prof, SCRIPT + "what is this\n"), status=1).stderr


def test_perfs_text_has_the_samples_of_its_file(prof, compiled):
    perf, program = required("perf"), compiled("rollup.c", "-O2", "-g")
    run(prof, perf, "record", "--no-bpf-event", "-N", "-e", "cpu-clock:u", "-F", 4999,
        "-o", "perf.data", "--call-graph", "dwarf,2048", program, 300)
    whole = prof.report("-i", "perf.data", "--no-inline")
    expected = {row["sym"]: row["samples"] for row in whole["rows"]
                if row["sym"].startswith("krava") and row["samples"]}
    assert len(expected) >= 3
    for fields in [(), ("-G",), ("--header", "--ns", "--show-task-events", "--show-mmap-events"),
                   ("-F", "comm,pid,tid,time,event,ip,sym,dso"), ("-F", "comm,tid,ip,sym,dso")]:
        report = prof.report(*save(prof, run(prof, perf, "script", "--no-inline", *fields)))
        rows = by_key(report["rows"], "sym")
        assert report["samples"] == whole["samples"], fields
        assert {name: rows[name]["samples"] for name in expected} == expected, fields
    packed = save(prof, gzip.compress((prof.folder / "perf.data").read_bytes()))
    assert prof.folded(*packed) == prof.folded("-i", "perf.data")


def test_what_prof_writes_it_reads_back(prof, compiled):
    prof("record", "-e", "task-clock", compiled("rollup.c", "-O2", "-g"), 100)
    stacks, threads = prof.folded(), prof.folded("-T")
    prof("script", "-o", "script")
    prof("export", "-f", "pprof", "-o", "pprof.gz")
    save(prof, gzip.decompress((prof.folder / "pprof.gz").read_bytes()), "pprof")
    for name in "script", "prof.data":
        whole = (prof.folder / name).read_bytes()
        save(prof, gzip.compress(whole[:100]) + gzip.compress(whole[100:]), f"{name}.gz")
    for name in "script", "script.gz", "pprof", "pprof.gz", "prof.data.gz":
        assert prof.folded("-i", name, "-T") == threads, name
        assert prof.report("-i", name, *SAMPLES_ONLY)["samples"] == prof.report()["samples"], name
    assert leaves(prof.folded(*save(prof, prof("script", "-G").stdout))) == leaves(stacks)
    cut = save(prof, (prof.folder / "script.gz").read_bytes()[:-9])
    assert "cut short" in prof("report", *cut, status=1).stderr


def test_text_that_starts_with_a_wait_opens_on_the_work(root_prof, compiled):
    root_prof("record", "--off-cpu", "-e", "task-clock", "sh", "-c",
              f"sleep 0.05; {compiled('rollup.c', '-O2', '-g')} 30")
    root_prof("script", "-o", "script")
    assert root_prof.report("-i", "script")["event"] == "task-clock"
    others = root_prof("report", "-i", "script").stdout.split("Also sampled, for -e: ")[1]
    assert sorted(others.splitlines()[0].split(", ")) == ["off-cpu", "wall"]


def test_gos_profiles_have_the_weights_that_pprof_shows(prof, go_built):
    run(prof, go_built("formats/profiled.go"))
    for name, event, unit in [("cpu", "cpu", "ns"), ("heap", "inuse_space", "B")]:
        top = run(prof, "go", "tool", "pprof", "-top", "-nodefraction=0", f"-unit={unit}",
                  f"{name}.pb.gz").decode()
        expected = {sym: int(flat) for flat, sym in
                    re.findall(rf"^ *(\d+){unit} +\S+% +\S+% +\S+ +\S+% +(\S+)", top, re.M)}
        report = prof.report("-i", f"{name}.pb.gz", "-p", "main.spin")
        assert leaves(prof.folded("-i", f"{name}.pb.gz")) == expected and expected
        assert report["event"] == event
        assert (report["parents"][0]["margin"] is None) == (name == "heap")
    assert prof.report("-i", "heap.pb.gz", "-e", "alloc_objects")["event"] == "alloc_objects"


def field(number, body):
    return varints(number << 3 | 2, len(body)) + body


def made_up_pprof(values, location=1):
    return b"".join([
        field(1, varints(8, 1, 16, 2)), field(1, varints(8, 3, 16, 2)),
        field(2, varints(8, location) + b"".join(varints(16, value) for value in values)),
        field(4, varints(8, 1) + field(4, varints(8, 1))), field(5, varints(8, 1, 16, 4)),
        *(field(6, text) for text in (b"", b"samples", b"count", b"cycles", b"f"))])


def test_a_pprof_file_costs_what_its_size_does(prof):
    report = prof.report(*save(prof, made_up_pprof([2 ** 50, 2 ** 60])), "-p", "f")
    assert (report["weight"], report["parents"][0]["margin"]) == (2 ** 60, None)
    assert prof.report(*save(prof, made_up_pprof([7, 100])))["samples"] == 7


@pytest.mark.parametrize("contents, message", [
    (made_up_pprof([1, 2 ** 64 - 5]), "prof diff"),
    (made_up_pprof([1]), "damaged"),
    (made_up_pprof([1, 5], location=2), "damaged"),
    (made_up_pprof([1, 5])[:-1], "cut or damaged"),
    (gzip.compress(b"a 1\n")[:-8] + bytes(8), "damaged"),
    (b"heap profile: 87: 89129456 [89: 90841584] @ heap/1048576\n", "is not a recording"),
    (b"".join(word.to_bytes(8, "little") for word in (0, 3, 0, 10000, 0)), "pprof -proto"),
], ids=range(7))
def test_a_bad_file_is_named(prof, contents, message):
    assert message in prof("report", *save(prof, contents), status=1).stderr


@pytest.mark.parametrize("start, piece, times, message", [
    (b"", b"a" * 2 ** 20, 65, "longer than 64 MiB"),
    (b"".join(b"app 1 1.5: 1 e%d:\n" % n for n in range(1025)), b"", 0, "the 1,024"),
    (b"app 1 1.5: 1 cycles:\n", b"\t10 f (/app)\n", 16385, "16,384 frames"),
    (made_up_pprof([1, 5]), field(1, varints(8, 1, 16, 2)), 63, "64 kinds"),
    pytest.param(made_up_pprof([1, 5]), field(6, b"") * 2 ** 19, 1025, "1 GiB",
                 marks=pytest.mark.full),
], ids=range(5))
def test_each_limit_is_named(prof, start, piece, times, message):
    packed = gzip.compress(start) + gzip.compress(piece) * times
    assert message in prof("report", *save(prof, packed), status=1).stderr


def test_a_pprof_file_may_have_no_samples(prof):
    empty = field(1, varints(8, 1, 16, 2)) + b"".join(
        field(6, text) for text in (b"", b"delay", b"nanoseconds"))
    assert prof.report(*save(prof, empty))["samples"] == 0


@pytest.mark.full
def test_py_spys_text_keeps_every_line(prof):
    """Its names have spaces, and the command line, with whatever that holds."""
    script = "def work():\n  sum(range(30000000))\nwork(); work()"
    (prof.folder / "a b.py").write_text(script)
    subprocess.run([conda("py-spy") / "bin" / "py-spy", "record", "--threads", "--subprocesses",
                    "--format", "raw", "-o", "in", "--", "/usr/bin/python3", "a b.py"],
                   cwd=prof.folder, capture_output=True)  # it may fail once the program has ended
    expected = Counter()
    for line in (prof.folder / "in").read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        expected[tuple(stack.split(";"))] += int(weight)
    assert prof.folded("-i", "in") == expected and "work (a b.py:2)" in leaves(expected)


def test_text_does_not_tell_the_lives_of_processes(prof):
    refusal = prof("report", "--processes", *save(prof, SCRIPT), status=1)
    assert "needs the lives of processes" in refusal.stderr


@pytest.mark.parametrize("text, addresses", [
    ("main;read_[k] 1\n", ["0", "0"]),
    ("app 7 1.5: 1 cycles:\n\t 0 work (/app)\n\t 1078 _start (/app)\n\n", ["0", "1078"]),
])
def test_no_address_is_made_up(prof, text, addresses):
    given = save(prof, text)
    prof("export", "-f", "pprof", "-o", "pprof", *given)
    prof("script", "-o", "script", *given)
    for again in given, ("-i", "pprof"), ("-i", "script"):
        assert re.findall(r"^\t *(\w+) ", prof("script", *again).stdout, re.M) == addresses
        assert prof.folded(*again) == prof.folded(*given)


def test_idle_time_is_neither_a_whole_stack_nor_a_sample(prof):
    text = "".join(f"app 7 1.{tenth}: 1000000 cpu-clock:\n\t 1180 {name}+0x8 (/app)\n\n"
                   for tenth, name in enumerate(["work", "_start", "work", "work", "work"]))
    given = save(prof, text)
    assert "Samples" in prof("report", "-T", *given).stdout
    report = prof("report", "--latency", "-T", *given).stdout
    assert "[idle]" in report and "Samples" not in report
    assert 19 < float(re.search(r"([\d.]+)% whole stacks", report)[1]) < 21


def test_a_recording_can_be_compared_with_its_pprof_export(root_prof):
    root_prof("record", "-e", "task-clock", "sh", "-c", "for i in $(seq 30000); do :; done")
    root_prof("export", "-f", "pprof", "-o", "same.pb")
    assert "None of" in root_prof("diff", "prof.data", "same.pb").stdout
