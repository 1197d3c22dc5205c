"""CPython's functions in the same stack as native code."""
import collections
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import pytest

from harness import ROOT, WORKLOADS, assert_share, repeats, required, rooted_share
from runtimes import conda, versions

DEBIAN = "/usr/bin/python3"
UNREAD = "[Python frames not read]"
RELEASES = ("3.14", "3.10", "3.11", "3.12", "3.13", "3.15")
BUILDS = ("debian", *RELEASES, "3.13t", "3.14t")
SECONDS = repeats(0.15, 0.5)


def interpreter(build):
    if build == "debian":
        return Path(DEBIAN)
    extras = ["python-freethreading"] if build.endswith("t") else []
    return conda(f"python={build.rstrip('t')}", *extras) / "bin" / "python3"


def workload(prof, name):
    return Path(shutil.copy(WORKLOADS / name, prof.folder))


def share(stacks, *names, among=()):
    """Of the stacks that have all of `among`, the percentage that have all of `names`."""
    def weight(wanted):
        return sum(w for stack, w in stacks.items() if set(wanted) <= set(stack))
    assert weight(among), f"no stack has {among}"
    return 100 * weight((*names, *among)) / weight(among)


def paths_to(stacks, leaf, root):
    """The ways from `root` down to `leaf`, over all stacks that have `leaf`."""
    return {stack[stack.index(root) if root in stack else 0:stack.index(leaf) + 1]
            for stack in stacks if leaf in stack}


def callers_of(stacks, name):
    return {stack[stack.index(name) - 1] for stack in stacks if name in stack}


def short(stacks):
    """Without the classes and outer functions, which 3.10 does not know, a lambda's line or a
    namesake's file."""
    merged = {}
    for stack, weight in stacks.items():
        key = tuple(name if name[0] == "["
                    else re.sub(r":\d+>$", ">", name.split(" (")[0].rsplit(".", 1)[-1])
                    for name in stack)
        merged[key] = merged.get(key, 0) + weight
    return merged


def mixed_errors(prof, build):
    """By how many points the report misses the shares of `squeeze` and `count`."""
    most_unread = 0.03
    printed = prof("record", interpreter(build), workload(prof, "known/mixed.py")).stdout
    stacks, report = prof.folded(), prof.report("-T")
    assert share(stacks, UNREAD) <= 100 * most_unread
    assert share(stacks, "squeeze", among=["deflate"]) > 95
    assert not [stack for stack in stacks
                if "deflate" in stack and "squeeze" not in stack and UNREAD not in stack]
    assert paths_to(stacks, "fibonacci", "main") == {("main", "count", "fibonacci")}
    assert not [name for stack in stacks for name in stack if "EvalFrame" in name]
    assert report["stacks"]["cut"] <= report["samples"] * most_unread
    return [share(stacks, name) - float(expected)
            for name, expected in map(str.split, printed.splitlines())]


@pytest.mark.parametrize("build", versions(*BUILDS))
def test_shares_are_true_for_root(root_prof, build):
    assert mixed_errors(root_prof, build) == pytest.approx([0, 0], abs=3)


@pytest.mark.full
@pytest.mark.parametrize("build", BUILDS)
def test_shares_are_true_for_an_ordinary_user(ordinary_prof, build):
    """This program reads its CPU clock all the time, so its reader needs a head start. Up to half
    of `squeeze` is in the kernel."""
    assert mixed_errors(ordinary_prof, build) == pytest.approx([0, 0], abs=3)


@pytest.mark.parametrize("release", versions(*RELEASES))
def test_offsets_are_those_of_the_headers(compiled, release):
    headers = interpreter(release).parents[1] / "include" / f"python{release}"
    done = subprocess.run([compiled("runtimes/python_layout.c", f"-I{ROOT}", f"-I{headers}")],
                          capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("", 0)


def record_shapes(prof, build, *shapes, seconds=SECONDS, options=(), launcher=()):
    prof("record", *options, "--", *launcher, interpreter(build),
         workload(prof, "runtimes/shapes.py"), seconds, *shapes)


@pytest.mark.parametrize("build", versions(*BUILDS))
def test_a_cancelled_task_has_all_that_await_it(prof, build):
    record_shapes(prof, build, "cancelled")
    stacks = short(prof.folded())
    assert share(stacks, "cancelled", "_run_once", "cleans_up", "spin") > 50
    assert {stack.count("passes_on") for stack in stacks if "spin" in stack} == {1, 3}
    assert callers_of(stacks, "cleans_up") == {"passes_on"}


@pytest.mark.parametrize("build", versions("3.13", "3.12", "3.14", "3.14t", "3.15"))
def test_a_throw_that_ends_in_native_code_comes_after_its_native_caller(prof, build):
    record_shapes(prof, build, "thrown")
    stacks = short(prof.folded())
    assert share(stacks, "thrown", "throws_on") > 0.8 * share(stacks, "thrown") > 0
    assert all("bisect" in caller for caller in callers_of(stacks, "throws_on"))


@pytest.mark.sanitize
@pytest.mark.parametrize("build", versions("3.14t", *(b for b in BUILDS if b != "3.14t")))
def test_every_shape_of_stack(prof, build):
    record_shapes(prof, build, "names", "generators", "coroutines", "callback", "deep", "threads",
                  "processes", "churn")
    named = prof.folded()
    stacks = short(named)
    assert callers_of(stacks, "spin") - {UNREAD} == {
        "cold", "größe", "long" * 100, "yields", "fetch", "compare", "descend", "repeat",
        *(name for stack in stacks for name in stack[:-1] if re.fullmatch(r"made\d[02468]", name)
          and "spin" in stack)}
    if build != "3.10":
        [caller] = callers_of(named, "Job.__init__")
        assert re.fullmatch(r"names\.<locals>\.<lambda:\d+>", caller)
        assert callers_of(named, "Job.cold") == {"Job.__init__"}
        assert share(named, "Job.__init__", among=["names"]) > 10
    assert paths_to(stacks, "größe", "names") == {("names", "repeat", "<lambda>", "計算𠀀", "größe")}
    assert paths_to(stacks, "yields", "generators") == {
        ("generators", "repeat", "<lambda>", "delegates", "yields")}
    assert paths_to(stacks, "fetch", "serve") == {("serve", "fetch")}
    assert share(stacks, "coroutines", "_run_once", among=["fetch"]) == 100
    for stack in (stack for stack in stacks if "compare" in stack):
        order = [name for name in stack if name in ("callback", "ffi_call", "qsort_r", "compare")]
        assert order == ["callback", "ffi_call", "qsort_r", "compare"], stack
    assert {s.count("descend") for s in stacks if "descend" in s and "spin" in s} == {301}

    assert share(stacks, "spin", among=["left"]) > 80
    assert share(stacks, "deflate", among=["left"]) == 0
    assert share(stacks, "deflate", among=["right"]) > 0
    # Where page faults are dear, zlib's set-up outweighs its work.
    assert sum(share(stacks, step, among=["right"])
               for step in ("deflateInit2_", "deflate", "deflateEnd")) > 60
    assert share(stacks, "spin", among=["right"]) == 0
    assert share(stacks, "processes", among=["forked"]) == 100
    assert share(stacks, "spawn_main", among=["spawned"]) == 100

    made = {name for stack in stacks if "deflate" in stack for name in stack if "made" in name}
    assert len(made) > 5 and all(int(name[4:]) % 2 for name in made)
    assert share(stacks, UNREAD) < 10


@pytest.mark.parametrize("build", versions("debian", *BUILDS[1:]))
def test_annotate_shows_source_lines(prof, build):
    record_shapes(prof, build, "lines", "churn", seconds=0.5)
    (function,) = json.loads(prof("annotate", "--json", "lines").stdout)["functions"]
    costs = {line["text"].split("# ")[-1]: line["samples"]
             for line in function["lines"] if line["text"]}
    samples = costs["three parts"] + costs["one part"]
    assert_share(100 * costs["three parts"] / samples, 75, samples)
    assert not function["instructions"]
    page = prof("annotate", "lines")
    assert "# three parts" in page.stdout and "Address" not in page.stdout
    assert "instructions" not in page.stderr

    # Code that is freed leaves its address, and those of its strings, to the next.
    made = json.loads(prof("annotate", "--json", "^made").stdout)["functions"]
    assert len(made) > 20
    for function in made:
        number = int(function["sym"][4:])
        assert {(line["file"], line["line"]) for line in function["lines"]} <= {
            (f"made{number:02}.py", number + 1), (f"made{number:02}.py", number + 2)}


def test_threads_that_come_and_go_keep_their_time(root_prof):
    """They are sampled in bursts, whose samples lie no further apart than a read takes."""
    record_shapes(root_prof, "debian", "brief_threads", seconds=1)
    stacks = root_prof.folded()
    assert share(stacks, "[unsampled]") < 25
    assert share(stacks, "brief", among=["spin"]) == 100 and share(stacks, UNREAD) < 3


def test_a_thread_is_read_on_each_cpu_that_it_moves_to(root_prof):
    def unread():
        root_prof("record", DEBIAN, workload(root_prof, "runtimes/migrates.py"))
        return share(root_prof.folded(), UNREAD)
    assert median(unread() for _ in range(3)) < 2


@pytest.mark.sanitize
@pytest.mark.parametrize("build", versions("debian", *BUILDS[1:]))
def test_an_ordinary_users_kernel_time_goes_to_its_function(ordinary_prof, build):
    record_shapes(ordinary_prof, build, "system_calls", seconds=0.6)
    stacks = short(ordinary_prof.folded())
    in_kernel = {s: w for s, w in stacks.items() if s[-1] == "[kernel]" and s[0] != "[unsampled]"}
    assert share(in_kernel, "_start", "system_calls", "ffi_call", "qsort_r", among=["turns"]) == 100
    assert share(in_kernel, "reads", among=["turns"]) > 95
    assert share(stacks, "turns", "[kernel]") > share(stacks, "[unsampled]")


@pytest.mark.full
def test_ticks_in_the_kernel_keep_pace_with_the_others(ordinary_prof):
    def error():
        printed = ordinary_prof("record", DEBIAN, workload(ordinary_prof, "runtimes/fault_loop.py"))
        return abs(share(ordinary_prof.folded(), "computes") - float(printed.stdout))
    assert median(error() for _ in range(9)) < 3


def test_kernel_time_is_followed_through_short_sleeps(ordinary_prof):
    def caught():
        done = ordinary_prof("record", DEBIAN, workload(ordinary_prof, "runtimes/short_sleeps.py"))
        return share(ordinary_prof.folded(), "calls") / float(done.stdout)
    assert max(caught() for _ in range(3)) > 0.5


def test_a_long_call_is_followed_from_cpu_to_cpu(ordinary_prof):
    def caught():
        done = ordinary_prof("record", DEBIAN, workload(ordinary_prof, "runtimes/long_call.py"))
        return share(ordinary_prof.folded(), "calls") / float(done.stdout)
    assert 0.7 < median(caught() for _ in range(3)) < 1.1


def test_a_pause_is_not_taken_for_a_long_call(ordinary_prof):
    with ordinary_prof.start("record", "--control", "fd:0", DEBIAN, "-c",
                             "import time\nwhile time.process_time() < 1.5: sum(range(100000))",
                             stdin=subprocess.PIPE, text=True) as recorder:
        for command in ["disable", "enable"] * 30:
            time.sleep(0.02)
            print(command, file=recorder.stdin, flush=True)
        assert recorder.wait(20) == 0
    assert share(ordinary_prof.folded(), "<module>", "[kernel]") < 3


def test_user_space_alone_can_be_asked_for(ordinary_prof):
    record_shapes(ordinary_prof, "debian", "system_calls", options=["-e", "task-clock:u"])
    assert share(ordinary_prof.folded(), "[kernel]", among=["system_calls"]) == 0


def test_a_subinterpreter_goes_on_from_its_caller(prof):
    record_shapes(prof, "3.14", "subinterpreter")
    stacks = prof.folded()
    assert share(stacks, "guest") > 10
    assert share(stacks, "subinterpreter", "Interpreter.exec", among=["guest"]) == 100


@pytest.mark.parametrize("setting", ["PYTHON_JIT=1", "PYTHONPERFSUPPORT=1"])
def test_generated_code_keeps_the_python_frames(prof, setting):
    record_shapes(prof, "3.14", "lines", launcher=["env", setting])
    for thread in prof.report("-T")["threads"]:
        Path(f"/tmp/perf-{thread['pid']}.map").unlink(missing_ok=True)
    stacks = short(prof.folded())
    assert callers_of(stacks, "spin") == {"lines"}
    assert share(stacks, "spin") > 30
    assert not [stack for stack in stacks if "[anon]" in stack and "<module>" not in stack
                and UNREAD not in stack and "[cut]" not in stack]


def test_generated_code_that_was_read_too_late_is_marked(root_prof):
    """No reader can preempt a thread of this priority."""
    record_shapes(root_prof, "3.14", "lines", launcher=["chrt", "-f", 50, "env", "PYTHON_JIT=1"])
    generated = [stack for stack in root_prof.folded() if {"_start", "[anon]"} <= set(stack)]
    assert generated and all(UNREAD in stack or "<module>" in stack for stack in generated)


@pytest.mark.full
@pytest.mark.parametrize("release", ["3.10", "3.11", "3.12", "3.14"])
def test_a_greenlet_is_a_root(prof, release):
    prof("record", conda(f"python={release}", "greenlet") / "bin" / "python3",
         workload(prof, "runtimes/shapes.py"), SECONDS, "greenlets")
    stacks = short(prof.folded())
    assert paths_to(stacks, "first", "loop") == {("loop", "first")}
    assert share(stacks, "spin", among=["second"]) > 80
    assert share(stacks, "greenlets", among=["loop"]) == 0
    assert share(stacks, UNREAD, among=["loop"]) < 5


def test_native_shows_the_interpreter(prof):
    record_shapes(prof, "debian", "lines", options=["--native"])
    stacks = prof.folded()
    assert share(stacks, "_PyEval_EvalFrameDefault") > 80
    assert not [stack for stack in stacks if "spin" in stack or UNREAD in stack]


def test_attaching_names_a_running_program(prof):
    command = [DEBIAN, workload(prof, "runtimes/shapes.py"), "60", "threads"]
    with subprocess.Popen(command) as target:
        try:
            while len(os.listdir(f"/proc/{target.pid}/task")) < 23:
                time.sleep(0.01)
            prof("record", "-p", target.pid, "--duration", "0.4")
        finally:
            target.kill()
    stacks = prof.folded()
    assert share(stacks, "left") + share(stacks, "right") > 85


@pytest.mark.parametrize("build", versions("3.14", "3.10", "3.12"))
def test_a_container_has_other_thread_ids(root_prof, build):
    record_shapes(root_prof, build, "threads", "lines",
                  launcher=[required("unshare"), "--pid", "--fork", "--mount-proc"])
    stacks = root_prof.folded()
    assert min(share(stacks, name) for name in ("left", "right", "lines")) > 10


def test_every_rotated_file_has_the_names(prof):
    record_shapes(prof, "debian", "lines", seconds=0.8, options=["--rotate", "200ms", "-o", "part"])
    files = sorted(prof.folder.glob("part*"))
    assert len(files) >= 4
    assert share(prof.folded("-i", files[len(files) // 2]), "lines", "spin") > 80
    merged = prof.report(*(argument for file in files for argument in ("-i", file)))
    assert [row["sym"] for row in merged["rows"]].count("spin") == 1


@pytest.mark.parametrize("build", ["debian", "3.14"])
def test_waits_for_the_gil_are_told_from_those_for_a_thread(prof, build):
    prof("record", "--off-cpu", interpreter(build), "-c", """if True:
        import threading, time
        def computes():
            while time.thread_time() < 0.2:
                sum(range(1000))
        threads = [threading.Thread(target=computes) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]""")
    blocked = [row for row in prof.report("--waits")["waits"]
               if row["kind"] not in ("no free CPU", "profiler")]
    longest = max((row for row in blocked if row["sym"] == "computes"), key=lambda r: r["total"])
    assert longest["kind"] == "GIL" and longest["total"] > 0.3e9
    assert any(row["kind"] != "GIL" and row["longest"] > 0.3e9 for row in blocked)


@pytest.mark.parametrize("build", ["debian", "3.14"])
def test_the_critical_path_follows_the_gil_and_a_lock_is_a_lock(root_prof, build):
    root_prof("record", "--off-cpu", interpreter(build), "-c", """if True:
        import threading, time
        def spin(seconds):
            while time.thread_time() < seconds:
                sum(range(1000))
        def long(): spin(0.4)
        def short(): spin(0.2)
        def locks(lock):
            threading.Timer(0.1, lock.release).start()
            lock.acquire(), lock.acquire()
        threads = [threading.Thread(target=target) for target in (long, short)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        locks(threading.Lock())""")
    path = {row["sym"]: row["total"] for row in root_prof.report("--critical-path")["rows"]}
    assert 1.4 < path["long"] / path["short"] < 3
    rows = [row for row in root_prof.report("--waits")["waits"] if row["sym"] == "locks"]
    assert max(rows, key=lambda row: row["total"])["kind"] == "lock"


def test_profs_reads_are_not_taken_for_a_busy_machine(either_prof):
    record_shapes(either_prof, "debian", "lines", seconds=0.5, options=["--off-cpu"])
    report = either_prof.report("--waits")
    [row] = [row for row in report["waits"] if row["kind"] == "profiler"]
    assert row["sym"] == "[read by prof]" and row["count"] > report["samples"] / 2
    assert share(either_prof.folded("-e", "off-cpu"), "lines", among=["[read by prof]"]) > 50


def test_waits_have_python_frames(root_prof):
    record_shapes(root_prof, "debian", "waits", seconds=0.4,
                  options=["--off-cpu", "--rotate", "100ms", "-o", "part"])
    files = [argument for file in root_prof.folder.glob("part*") for argument in ("-i", file)]
    assert share(root_prof.folded("-e", "off-cpu", *files), "waits", "nap",
                 among=["clock_nanosleep"]) > 80


# Debian 13's archive lacks the code of SHA-2, which the program does not call.
@pytest.mark.parametrize("linking", [
    ["-lpython{}"],
    ["-no-pie", "-l:libpython{}.a", "-lm", "-lz", "-lexpat", "-Wl,--warn-unresolved-symbols"]],
    ids=["shared", "static"])
def test_an_embedded_interpreter(prof, compiled, linking):
    release = Path(DEBIAN).resolve().name.removeprefix("python")
    prof("record", compiled("runtimes/embeds_python.c", "-O1",
                            *(flag.format(release) for flag in linking)))
    stacks = prof.folded()
    assert share(stacks, "script", "host_work") > 70
    assert paths_to({s: w for s, w in stacks.items() if UNREAD not in s}, "host_work", "main") == {
        ("main", "host_run", "<module>", "script", "host_work")}


@pytest.mark.full
def test_an_unknown_version_stays_native(prof):
    said = prof("record", interpreter("3.9"), workload(prof, "runtimes/shapes.py"), 0.2, "lines")
    assert said.stderr.count("native frames only") == 1
    stacks = prof.folded()
    assert share(stacks, "_PyEval_EvalFrameDefault") > 80 and share(stacks, "spin") == 0


def own_time(stacks, known):
    """The percentage of each function in `known`, with the native code that it calls."""
    own = collections.Counter()
    for stack, weight in stacks:
        names = (name.split(" (")[0].rsplit(".", 1)[-1] for name in reversed(stack))
        own[next((name for name in names if name in known), None)] += weight
    del own[None]
    return collections.Counter({name: 100 * weight / own.total() for name, weight in own.items()})


@pytest.mark.full
def test_pytest_on_numpy_is_whole_and_agrees_with_py_spy(root_prof):
    python = conda("python=3.13", "numpy", "pytest", "hypothesis") / "bin" / "python3"
    py_spy = conda("py-spy") / "bin" / "py-spy"
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs",
               "numpy.polynomial", "numpy.fft"]
    subprocess.run(command, cwd=root_prof.folder, check=True)  # both then find compiled modules
    root_prof("record", *command)
    stacks = root_prof.folded()
    print("whole:", whole := rooted_share(root_prof.report()))
    assert whole - share(stacks, "[unknown]") > 97

    # py-spy sometimes fails after the program has ended.
    subprocess.run([py_spy, "record", "--rate", "400", "--format", "raw", "--output", "spied", "--",
                    *command], cwd=root_prof.folder, stdout=subprocess.DEVNULL)
    lines = (line.rsplit(" ", 1) for line in (root_prof.folder / "spied").read_text().splitlines())
    spied = [(stack.split(";"), int(count)) for stack, count in lines if stack]
    known = {name.split(" (")[0] for stack, _ in spied for name in stack}
    ours, theirs = own_time(stacks.items(), known), own_time(spied, known)
    for name, _ in (*theirs.most_common(8), *ours.most_common(8)):
        print(name, ours[name], theirs[name])
        assert_share(ours[name], theirs[name], sum(count for _, count in spied), slack=3)


def test_faults_are_sampled_less_often_once_samples_need_reads(either_prof):
    """Each exec turns the first sampler on again, and its samples must not count twice."""
    script = ("import resource, time\n"
              "def fills(): return [str(i) for i in range(1_000_000)]\n"
              "def faults(): return resource.getrusage(0).ru_minflt\n"
              "before = faults(); fills(); print(faults() - before, time.process_time())")
    printed = either_prof("record", "-e", "page-faults", "sh", "-c",
                          f'for i in 1 2 3; do {DEBIAN} -c "$0"; done', script).stdout.split()
    faults, seconds = sum(map(int, printed[::2])), sum(map(float, printed[1::2]))
    report = either_prof.report("-p", "fills")
    assert report["samples"] < 500 + 3000 * seconds
    assert report["parents"][0]["weight"] == pytest.approx(faults, rel=0.2)
    assert not any("weighed" in note for note in report["notes"])
