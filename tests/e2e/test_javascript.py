"""JavaScript functions in node, in every tier of V8."""
import collections
import json
import os
import platform
import re
import shutil
import subprocess

import pytest
from harness import ROOT, WORKLOADS, assert_share, repeats, rooted_share
from runtimes import conda, versions

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="V8 is read on x86-64")
UNKNOWN = "[unknown JavaScript]"


@pytest.fixture(params=versions("24", "26", "22", "20"))
def node(request):
    return conda(f"nodejs={request.param}") / "bin" / "node"


def record(prof, node, script, *arguments, flags=(), options=()):
    copy = shutil.copy(WORKLOADS / script, prof.folder)
    return prof("record", *options, node, *flags, copy, *arguments)


def under(stacks, name):
    return sum(weight for stack, weight in stacks.items() if name in stack)


def test_shares_are_true_with_no_flags(either_prof, node):
    printed = record(either_prof, node, "known/mixed.js").stdout
    stacks, report = either_prof.folded(), either_prof.report()
    often, seldom = under(stacks, "often"), under(stacks, "seldom")
    assert_share(100 * often / (often + seldom), float(printed), report["samples"])
    assert rooted_share(report) > 97 and under(stacks, UNKNOWN) < 0.03 * often
    assert not any("Interpreter" in name and name.startswith("Builtins_")
                   for stack in stacks for name in stack)
    hottest = max(stacks, key=stacks.get)
    assert hottest.index("node::Start") < hottest.index("(top level)") < hottest.index("often")


CALLERS = {"drive": {""}, "outer": {"drive"}, "Point": {"outer"}, "counting": {"outer"},
           "größe𝑥": {"outer"}, "(anonymous:31)": {"outer"}, "inner": {"Point", "(anonymous:31)"},
           "leaf": {"inner", "counting"}, "[regular expression]": {"größe𝑥"}}
TIERS = {"interpreter": ["--max-optimized-bytecode-size=0", "--no-maglev", "--no-sparkplug"],
         "baseline": ["--no-opt", "--no-maglev", "--always-sparkplug"],
         "optimized": ["--no-turbo-inlining", "--no-maglev"],
         "maglev": ["--no-opt", "--maglev", "--no-maglev-inlining"]}


@pytest.mark.parametrize("tier", TIERS)
def test_no_frame_is_missing_or_out_of_place(prof, node, tier):
    record(prof, node, "javascript/calls.js", 300, flags=TIERS[tier], options=("-F", 4999))
    weights, seen = collections.Counter(), set()
    for stack, weight in prof.folded().items():
        if set(stack) & set(CALLERS) - {"[regular expression]"}:
            ours = [name for name in stack if name in CALLERS]
            right = all(caller in CALLERS[name] for caller, name in zip(["", *ours], ours))
            weights["unknown" if UNKNOWN in stack else "right" if right else "wrong"] += weight
            seen.update(ours)
    assert seen == set(CALLERS)
    assert weights["wrong"] < 0.005 * weights.total(), weights
    assert weights["right"] > 0.9 * weights.total(), weights


def test_annotate_asks_for_no_source_of_a_built_in_module(prof, node):
    prof("record", node, "-e", "while (process.cpuUsage().user < 2e5) "
         "for (let i = 0; i < 1e3; i++) path.normalize('a/../b/'.repeat(20))")
    result = prof("annotate", "^normalizeString$")
    assert "node:path" in result.stdout and "--source-dir" not in result.stderr


@pytest.mark.parametrize("tier", ["interpreter", "baseline", "optimized"])  # Maglev keeps few
def test_annotate_has_the_lines(prof, node, tier):
    (prof.folder / "lines.js").write_bytes(
        "// 行\r\nfunction hot(x) {\r\n  x = x + 1;\r\n\r\n"
        "  for (let i = 0; i < 1e4; i++) x = (x * 31 + i) % 1021;\r\n  return x;\r\n}\r\n"
        "while (process.cpuUsage().user < 2e5) for (let i = 0; i < 20; i++) hot(i);".encode())
    prof("record", node, *TIERS[tier], "lines.js")
    (function,) = json.loads(prof("annotate", "--json", "^hot$").stdout)["functions"]
    hottest = max(function["lines"], key=lambda line: line["samples"])
    assert hottest["line"] == 5 and "x * 31" in hottest["text"]
    assert hottest["samples"] > 0.7 * function["samples"]


@pytest.mark.sanitize
def test_reused_addresses_never_get_old_names(prof, node):
    record(prof, node, "javascript/churn.js", repeats(1000, 10000), flags=["--expose-gc"])
    pairs = collections.Counter()
    for stack, weight in prof.folded().items():
        for caller, name in zip(stack, stack[1:]):
            if name.startswith("made_"):
                pairs[caller, name] += weight
    assert set(pairs) == {(f"call_{n}", f"made_{n}") for n in range(3)}


def test_a_module_with_a_worker_and_an_await(prof, node):
    script = prof.folder / "a module.mjs"
    shutil.copy(WORKLOADS / "javascript/module.mjs", script)
    prof("record", node, "--no-turbo-inlining", "--no-maglev", script)
    stacks = prof.folded()
    callers = {stack[stack.index("spin") - 1] for stack in stacks if "spin" in stack}
    assert callers == {"afterAwait", "inWorker"}
    assert under(stacks, "(top level)") > 0.9 * under(stacks, "inWorker")
    assert "x * 31" in prof("annotate", "^spin$").stdout


def test_a_closure_that_the_collector_has_moved_keeps_its_name(prof, node):
    record(prof, node, "javascript/young.js")
    stacks = prof.folded()
    assert under(stacks, "fresh") > 0.96 * under(stacks, "litter") > 0


def test_webassembly_is_under_its_caller_and_named_by_a_map(prof, node):
    count_down = ("0,97,115,109,1,0,0,0,1,5,1,96,1,127,0,3,2,1,0,7,5,1,1,102,0,0,"
                  "10,16,1,14,0,3,64,32,0,65,1,107,34,0,13,0,11,11")
    script = (f"const {{f}} = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array("
              f"[{count_down}]))).exports; function caller() {{ f(1e7) }}"
              "for (let i = 0; i < 40; i++) caller(); console.log(process.pid)")
    pid = int(prof("record", node, "--perf-basic-prof", "-e", script).stdout)
    os.unlink(f"/tmp/perf-{pid}.map")
    stacks = {stack: weight for stack, weight in prof.folded().items() if "caller" in stack}
    hottest = max(stacks, key=stacks.get)
    assert re.search("liftoff|turbofan", hottest[-1]) and UNKNOWN not in hottest


def test_attaching(ordinary_prof, node):
    script = "function hot() { console.log(); for (;;) Math.random(); } hot()"
    with subprocess.Popen([node, "-e", script], stdout=subprocess.PIPE,
                          **ordinary_prof.options) as process:
        try:
            process.stdout.readline()
            ordinary_prof("record", "-p", process.pid, "--duration", "300ms")
        finally:
            process.kill()
    stacks = ordinary_prof.folded()
    assert under(stacks, "hot") > 0.7 * sum(stacks.values())


def test_a_wait_has_its_function(root_prof, node):
    script = ("function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300) }"
              "nap(); setTimeout(() => {}, 50)")
    root_prof("record", "--off-cpu", node, "-e", script)
    assert under(root_prof.folded("-e", "off-cpu"), "nap") > 250e6


def test_native_gives_v8s_own_frames_and_the_names_of_its_jitdump(prof, node):
    record(prof, node, "javascript/calls.js", 200, flags=["--perf-prof"], options=["--native"])
    names = {name for stack in prof.folded() for name in stack}
    assert "Builtins_InterpreterEntryTrampoline" in names and "outer" not in names
    assert any(re.match(r"JS:\W+outer ", name) for name in names)


def test_an_unknown_version_gives_native_frames_and_one_line(prof, compiled):
    program = compiled("javascript/future.c", "-O2", "-rdynamic")
    (line,) = (line for line in prof("record", program).stderr.splitlines() if "V8" in line)
    assert "V8 99.1 has only native frames" in line
    assert any("main" in stack for stack in prof.folded())


def own_time_in_prof(stacks, known):
    """As V8 counts it: builtins and the runtime go to the innermost JavaScript function."""
    own = collections.Counter()
    for stack, weight in stacks.items():
        names = [name.split(" (")[0] for name in stack]
        if not any("CollectGarbage" in name or name == "exit" for name in names):
            ours = [name for name in names if name in known or name.startswith("(")]
            if ours and ours[-1] in known:  # V8 gives anonymous functions no name to compare
                own[ours[-1]] += weight
    return own


@pytest.mark.full
def test_the_typescript_compiler_agrees_with_v8s_own_profiler(prof, node):
    compiler = ROOT / "node_modules" / "typescript" / "lib" / "tsc.js"
    if not compiler.exists():
        pytest.skip("scripts/install-node-packages has not been run")
    (prof.folder / "a.ts").write_text("document.title = String([1, 2].map(x => x + 1));")
    prof("record", node, "--cpu-prof", "--cpu-prof-name=v8.json", compiler, "--noEmit", "a.ts")
    stacks = prof.folded()
    assert rooted_share(prof.report()) > 97
    assert under(stacks, UNKNOWN) + under(stacks, "[anon]") < 0.03 * sum(stacks.values())

    profile = json.loads((prof.folder / "v8.json").read_text())
    frames = {entry["id"]: entry["callFrame"] for entry in profile["nodes"]}
    known = {frame["functionName"] for frame in frames.values() if frame["url"]} - {""}
    theirs = collections.Counter(frames[sample]["functionName"] for sample in profile["samples"]
                                 if frames[sample]["functionName"] in known)
    ours = own_time_in_prof(stacks, known)
    for name, _ in (*theirs.most_common(10), *ours.most_common(10)):
        print(name, 100 * ours[name] / ours.total(), 100 * theirs[name] / theirs.total())
        assert_share(100 * ours[name] / ours.total(), 100 * theirs[name] / theirs.total(),
                     theirs.total() / 2, slack=1)


@pytest.mark.parametrize("joint, places", [("\n", {"app.js:1", "app.js:2"}),
                                           (" ", {"app.js:1:14", "app.js:1:100"})])
def test_methods_of_one_name_stay_apart(prof, node, joint, places):
    body = "class {} {{ run() {{ let s = 0; for (let i = 0; i < {}e7; i++) s = (s + i) % 997; }} }}"
    classes = body.format("A", 2).ljust(85) + joint + body.format("B", 6)
    (prof.folder / "app.js").write_text(classes + "new A().run(); new B().run()")
    prof("record", node, "app.js")
    shares = {row["file"]: row["total"] for row in prof.report("-p", "run (app.js)")["parents"]
              if row["parent"] == "run"}
    light, heavy = sorted(shares.values())
    assert set(shares) == places and 2 < heavy / light < 4.5
