"""HotSpot's methods in the same stack as native code."""
import json
import os
import platform
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import WORKLOADS, repeats, required
from runtimes import conda, versions

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="HotSpot needs x86-64")

JDKS = ("debian", "17", "21", "25")
NEEDS_RELEASE = {"Virtual": "21", "Foreign": "25"}
UNKNOWN = "[unknown Java code]"
MODES = {
    "tiered": [],
    "interpreted": ["-Xint"],
    "c1": ["-XX:TieredStopAtLevel=1", "-XX:-Inline"],
    "c2": ["-XX:-TieredCompilation", "-XX:-Inline"],
    # Compiled and interpreted methods call each other, through adapters.
    "adapters": ["-XX:CompileCommand=quiet", "-XX:-Inline",
                 *(f"-XX:CompileCommand=exclude,{method}" for method in
                   ("Shapes$Two::next", "Shapes::wide", "Shapes::recover", "Shapes::inward"))],
    "zgc": ["-XX:+UseZGC"],
    "serial": ["-XX:+UseSerialGC", "-XX:+PreserveFramePointer", "-XX:-UsePerfData"],
    "described": ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"],
}
# The one caller of each function of Shapes.java, besides itself.
CALLERS = {
    **dict.fromkeys(["dispatch", "recurse", "recover", "cross", "copy", "allocate", "indirect",
                     "deep", "deoptimise"], "main"),
    **dict.fromkeys(["One.next", "Two.next", "Three.next"], "dispatch"),
    "wide": "Three.next", "fibonacci": "recurse", "passOn": "recover", "fail": "passOn",
    "outward": "cross", "Java_Shapes_outward": "outward", "native_work": "Java_Shapes_outward",
    "inward": "Java_Shapes_outward", "throughHandle": "indirect", "größe𝛑": "throughHandle",
    "descend": "deep", "assume": "deoptimise", "invalidate": "assume",
}


def home(jdk):
    java = required("java") if jdk == "debian" else conda(f"openjdk={jdk}") / "bin" / "java"
    return Path(java).resolve().parents[1]


@pytest.fixture(scope="module")
def java(public):
    """java("21", "Mixed", FLAG...) is the command that runs a workload."""
    classes = public / "classes"

    def command(jdk, name, *flags):
        if not (classes / f"{name}.class").exists():
            release = NEEDS_RELEASE.get(name, "17")
            javac = required("javac") if release == "17" else home(release) / "bin/javac"
            subprocess.run([javac, "--release", release, "-encoding", "UTF-8", "-d", classes,
                            *WORKLOADS.glob(f"*/{name}.java")], check=True)
        return [home(jdk) / "bin/java", "-cp", classes, *flags, name]
    return command


def weight(stacks, *names):
    return sum(value for stack, value in stacks.items() if set(names) <= set(stack))


def cut_share(prof):
    report = prof.report()
    return 100 * report["stacks"]["cut"] / report["samples"]


def check_mixed(prof):
    stacks = prof.folded()
    often, seldom = (weight(stacks, "Mixed.main", name, "Mixed.churn")
                     for name in ("Mixed.often", "Mixed.seldom"))
    assert 100 * often / (often + seldom) == pytest.approx(75, abs=3)
    assert often + seldom > 0.95 * weight(stacks, "Mixed.main")
    assert weight(stacks, "Mixed.main") == weight(stacks, "Mixed.main", "JavaCalls::call_helper")
    assert cut_share(prof) < 3


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_shares_and_lines_are_true_for_an_ordinary_user(ordinary_prof, java, jdk):
    ordinary_prof("record", *java(jdk, "Mixed"))
    check_mixed(ordinary_prof)
    (sources := ordinary_prof.folder / "src/main/java").mkdir(parents=True)
    shutil.copy(WORKLOADS / "known/Mixed.java", sources)
    assert re.search(r"(9\d|100)\.\d+%.* 6 .*6364136223846793005L",
                     ordinary_prof("annotate", "Mixed.churn").stdout)


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_an_intrinsic_is_under_the_inlined_method_that_calls_it(prof, java, jdk):
    prof("record", *java(jdk, "Copies"))
    stubs = {stack: value for stack, value in prof.folded().items() if "arraycopy" in stack[-1]}
    for loop in "Copies.beforeAnAllocation", "Copies.atTheTopOfALoop":
        assert weight(stubs, loop, "Copies.copies") > 0.95 * weight(stubs, loop)
    sines = {stack: value for stack, value in prof.folded().items()
             if stack[-1] in ("libmSin", "dsin")}
    assert weight(sines, "Copies.withNoChecks") > 0 == weight(sines, "Copies.allocates")
    stacks, loop = prof.folded(), "Copies.withALoopOfItsOwn"
    assert weight(stacks, loop, "Copies.searches") > 0.85 * weight(stacks, loop)
    assert cut_share(prof) < 3


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_waits_have_their_kinds_and_wakers(root_prof, java, jdk):
    root_prof("record", "--off-cpu", *java(jdk, "Waits"))
    rows = {row["sym"]: row for row in root_prof.report("--waits")["waits"]
            if row["total"] > 100e6 and row["sym"].startswith("Waits.")}
    assert {name: row["kind"] for name, row in rows.items()} == {
        "Waits.enters": "lock", "Waits.locks": "lock", "Waits.naps": "sleep"}
    assert re.search(r"sleep +Waits\.naps", root_prof("report", "--waits").stdout)
    for name in "Waits.enters", "Waits.locks":
        assert rows[name]["wakers"][0]["name"] == "holder" and rows[name]["wakers"][0]["share"] > 90


@pytest.mark.full
@pytest.mark.parametrize("jdk", JDKS)
def test_a_running_jvm(root_prof, java, jdk):
    with subprocess.Popen(java(jdk, "Mixed")) as process:
        time.sleep(0.3)
        root_prof("record", "-F", 4000, "-p", process.pid)
    assert process.returncode == 0
    check_mixed(root_prof)


def own_frames(stack):
    names = (re.sub(r"^Shapes[.$]", "", name) for name in stack)
    return [name for name in names if name in CALLERS or name == "main"]


@pytest.mark.parametrize("mode", versions(*MODES))
@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_every_frame_has_its_true_caller(prof, java, compiled, jdk, mode):
    include = home("debian") / "include"
    library = compiled("runtimes/shapes_jni.c", "-O2", "-shared", "-fPIC", f"-I{include}",
                       f"-I{include}/linux")
    prof("record", "-F", 4000, *java(jdk, "Shapes", *MODES[mode]), library, repeats(120, 200))
    stacks = {stack: value for stack, value in prof.folded().items() if "Shapes.main" in stack}
    seen = set()
    for stack in stacks:
        frames = own_frames(stack[stack.index("Shapes.main"):])
        seen.update(frames)
        for caller, name in zip(frames, frames[1:]):
            assert caller == CALLERS[name] or caller == name in ("fibonacci", "descend"), stack
        assert frames.count("descend") <= 301
    assert seen >= {"Two.next", "fibonacci", "passOn", "native_work", "inward", "throughHandle",
                    "invalidate"}
    assert mode not in ("interpreted", "described") or "größe𝛑" in seen
    assert max(stack.count("Shapes.descend") for stack in stacks) == 301
    assert any("arraycopy" in name for stack in stacks if "Shapes.copy" in stack for name in stack)
    assert not [name for stack in stacks for name in stack if "0x" in name and "Lambda" in name]
    assert weight(stacks, UNKNOWN) < weight(stacks) / 100
    assert cut_share(prof) < 3


def checked_workers(stacks):
    """The weight of Unloading's workers, each of which must be under its own caller."""
    named = 0
    for stack, value in stacks.items():
        if found := re.search(r"\.run(\d);Unloading\$Worker(\d+)", ";".join(stack)):
            assert int(found[2]) % 3 == int(found[1]), stack
            named += value
    return named


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_a_class_that_lives_for_milliseconds_does_not_get_the_name_of_the_last(prof, java, jdk):
    """It may be compiled, sampled and unloaded between two looks at the JVM."""
    flags = "-Xmx32m", "-Dturns=2000000", "-Dlife=0"
    prof("record", *java(jdk, "Unloading", *flags), repeats(3, 5))
    assert checked_workers(prof.folded()) > 0


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_an_unloaded_class_does_not_get_the_name_of_the_next(prof, java, jdk):
    prof("record", *java(jdk, "Unloading", "-Xmx32m"), repeats(3, 5))
    stacks = prof.folded()
    named = checked_workers(stacks)
    # How much of a worker the compiler inlines into `work` differs from run to run.
    unknown = sum(value for stack, value in stacks.items()
                  if "Unloading.work" in stack and UNKNOWN in stack)
    assert named > max(2 * unknown, weight(stacks, "Unloading.work") / 10)
    assert any("G1FullGC" in name or "GenMarkSweep" in name or "SerialFullGC" in name
               for stack in stacks for name in stack)


@pytest.mark.full
@pytest.mark.parametrize("jdk", ["21", "25"])
def test_a_virtual_thread_is_never_joined_to_false_callers(prof, java, jdk):
    prof("record", *java(jdk, "Virtual"))
    stacks = prof.folded()
    fresh = weight(stacks, "Virtual.fresh", "Virtual.work")
    assert 0 < fresh == weight(stacks, "Virtual.fresh", "Virtual.work", "Virtual.task",
                               "java.util.concurrent.ForkJoinWorkerThread.run")
    assert weight(stacks, "Virtual.resumed", "Virtual.work") > fresh
    for stack in stacks:
        if "Virtual.resumed" in stack:
            assert stack[stack.index("Virtual.resumed") - 1] in ("Virtual.task", "[parked frames]")


@pytest.mark.full
def test_foreign_calls_in_both_directions(prof, java):
    prof("record", "-F", 4000, *java("25", "Foreign", "--enable-native-access=ALL-UNNAMED"))
    stacks = prof.folded()
    called_back = weight(stacks, "Foreign.compare")
    assert weight(stacks, "Foreign.compare", "upcall_stub", "Foreign.main") > 0.97 * called_back


@pytest.mark.full
@pytest.mark.parametrize("jdk", ["8", "11"])
def test_another_version_has_native_frames_and_says_so(prof, jdk):
    folder = conda(f"openjdk={jdk}")
    said = prof("record", "-F", 4000, folder / "bin/java", "-version").stderr
    assert said.count(f"a JVM of version {jdk} that prof cannot read") == 1
    assert "[java]" not in {row["dso"] for row in prof.report()["rows"]}


def flight_recorder_leaves(jdk, path):
    printed = subprocess.check_output([home(jdk) / "bin/jfr", "print", "--json", "--stack-depth",
                                       "1", "--events", "jdk.ExecutionSample", path])
    for event in json.loads(printed)["recording"]["events"]:
        method = event["values"]["stackTrace"]["frames"][0]["method"]
        yield method["type"]["name"].replace("/", ".") + "." + method["name"]


@pytest.mark.full
@pytest.mark.parametrize("jdk", JDKS)
def test_javac_is_whole_and_agrees_with_flight_recorder(prof, folder, jdk):
    for number in range(300):
        (folder / f"C{number}.java").write_text(
            f"import java.util.*; import java.util.stream.*; class C{number} {{" + "".join(
                f"Object m{i}(List<String> l) {{ return l.stream().map(s -> s.length() + {i})"
                ".collect(Collectors.groupingBy(n -> n % 7, Collectors.counting())); }"
                for i in range(10)) + "}")
    prof("record", home(jdk) / "bin/javac", "-J-XX:+UnlockDiagnosticVMOptions",
         "-J-XX:+DebugNonSafepoints", "-J-XX:StartFlightRecording=settings=profile,filename=c.jfr",
         *sorted(name for name in os.listdir(folder) if name.endswith(".java")))
    stacks = prof.folded()
    assert cut_share(prof) + 100 * weight(stacks, UNKNOWN) / weight(stacks) < 3
    ours = [row["sym"] for row in prof.report("--no-children")["rows"] if row["dso"] == "[java]"]
    theirs = list(flight_recorder_leaves(jdk, folder / "c.jfr"))
    hottest = sorted(set(theirs), key=theirs.count)[-5:]
    assert len(set(hottest) & set(ours[:40])) >= 3


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_an_inner_loop_without_a_safepoint_has_its_line(prof, java, jdk):
    prof("record", *java(jdk, "LongLoop", "-XX:-Inline"))
    lines = {row["srcline"]: row["self"] for row in prof.report("-s", "sym,srcline")["rows"]
             if row["sym"] == "LongLoop.work"}
    assert lines["LongLoop.java:5"] > 0.95 * sum(lines.values())


@pytest.mark.parametrize("jdk", versions(*JDKS))
def test_an_inlined_loop_without_a_safepoint_is_not_given_to_the_next(prof, java, jdk):
    def shares(*flags):
        prof("record", *java(jdk, "CountedLoops", "-XX:+UseSerialGC", *flags))
        stacks = prof.folded()
        return {name: 100 * weight(stacks, f"CountedLoops.{name}")
                / weight(stacks, "CountedLoops.main") for name in ("hash", "add", "square")}
    recorded = shares("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
    assert recorded["hash"] > 20 and shares() == pytest.approx(recorded, abs=6)
