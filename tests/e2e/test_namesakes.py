"""Things of one name are not added up, and one thing is not split, in reports and diffs."""
import json
import os
import re

import pytest
from harness import ROOMY, WORKLOADS, by_key, required
from naming import copy_into, run

pytestmark = pytest.mark.sanitize
RECORD = ("record", "-F", 4999, *ROOMY)
SPIN = """
#include <time.h>
#define SPIN(ms) for (long end = clock() + (ms) * 1000; clock() < end;) \\
                     for (volatile int i = 0; i < 50000; i++) {}
"""


def build(folder, name, sources, *flags):
    for path, text in sources.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(SPIN + text)
    run("gcc", "-O1", *flags, *sources, "-o", name, cwd=folder)


def diff_rows(prof, name):
    return [row for row in json.loads(prof("diff", "--json").stdout)["rows"] if row["sym"] == name]


def test_programs_of_one_name_stay_apart_within_a_recording(prof):
    for place, ms in ("a", 50), ("b", 150):
        build(prof.folder, f"{place}/tool", {f"{place}/main.c": f"int main() {{ SPIN({ms}) }}"})
        prof(*RECORD, "-o", f"{place}.data", f"{place}/tool")
    prof(*RECORD, "sh", "-c", "a/tool; b/tool")

    def mains(*arguments):
        return {row["dso"]: row["total"] for row in prof.report(*arguments)["rows"]
                if row["sym"] == "main" and "tool" in row["dso"]}

    both = mains()
    assert set(both) == {"a/tool", "b/tool"} and both["b/tool"] > 2 * both["a/tool"]
    assert set(mains("--dsos", "a/tool")) == set(mains("--dsos", prof.folder / "a/tool")) == {
        "a/tool"}
    assert set(mains("--dsos", "tool")) == set(both)
    assert set(mains("-i", "a.data", "-i", "b.data")) == {"tool"}


def helpers():
    return {f"{place}/util.c": f"""static __attribute__((noinline)) void helper() {{ SPIN({ms}) }}
                                   void {place}() {{ helper(); }}"""
            for place, ms in (("a", 60), ("b", 180))} | {
        "main.c": "void a(), b(); int main(int n, char **v) { a(); if (n > 1) b(); }"}


def test_a_namesake_on_one_side_does_not_split_a_function(prof):
    build(prof.folder, "program", helpers(), "-g")
    prof(*RECORD, "./program")
    prof(*RECORD, "./program", "both")
    rows = {row["file"]: row for row in diff_rows(prof, "helper")}
    assert set(rows) == {"a/util.c", "b/util.c"}
    assert rows["b/util.c"]["verdict"] == "grew" and not rows["a/util.c"]["changed"]


def test_the_order_of_linking_swaps_no_functions(prof):
    for order in list, reversed:
        build(prof.folder, "program", dict(order(helpers().items())))
        prof(*RECORD, "./program", "both")
    assert [row["changed"] for row in diff_rows(prof, "helper")] == [False]


@pytest.mark.parametrize("above, between", [("\n", ""), ("", "\n"), ("\n", "\n\n")])
def test_lambdas_are_followed_to_their_new_lines(prof, above, between):
    source = """{}def spin(): return sum(range(1000))
(lambda: sum(spin() for _ in range(4000)))()
{}(lambda: sum(spin() for _ in range(12000)))()"""
    for edit in ("", ""), (above, between):
        (prof.folder / "app.py").write_text(source.format(*edit))
        prof("record", "/usr/bin/python3", "app.py")
    rows = json.loads(prof("diff", "--json", "-p", "lambda[:0-9]*>$").stdout)["rows"]
    rows = [row for row in rows if "lambda" in row["parent"] and row["new"]["share"]
            + row["old"]["share"] > 5]
    assert len(rows) == (1 if above and between else 2)
    assert all(0.5 < row["new"]["share"] / row["old"]["share"] < 2 for row in rows)


def test_lambdas_of_an_unedited_file_keep_their_names(prof):
    (prof.folder / "app.py").write_text("""import sys
def spin(): return sum(range(1000))
steps = [lambda: sum(spin() for _ in range(6000)),
         lambda: sum(spin() for _ in range(6000)),
         lambda: sum(spin() for _ in range(6000))]
def main(): [steps[int(step)]() for step in sys.argv[1:]]
main()""")
    for steps in (0, 1), (1, 2):
        prof("record", "/usr/bin/python3", "app.py", *steps)
    rows = json.loads(prof("diff", "--json", "-p", "^<lambda:[345]>$").stdout)["rows"]
    assert {row["parent"]: (row["old"]["share"] > 5, row["new"]["share"] > 5) for row in rows
            if "lambda" in row["parent"]} == {
        "<lambda:3>": (True, False), "<lambda:4>": (True, True), "<lambda:5>": (False, True)}


def test_a_shell_does_not_count_the_children_that_briefly_had_its_name(prof):
    prof(*RECORD, "sh", "-c", "for i in $(seq 200); do /bin/true; done; :")
    report = prof.report("--comm", "sh")
    assert [row["name"] for row in report["threads"]] == ["sh"]
    assert report["totals"]["task-clock"]["status"] == "exact"


def test_a_new_closure_does_not_take_the_place_of_the_next(prof, build_dir):
    source = """package main
        import "time"
        func spin(ms int) {{ for t := time.Now(); time.Since(t) < time.Duration(ms) * 1e6; {{}} }}
        func main() {{
            steps := []func(){{ {} func() {{ spin(40) }}, func() {{ spin(240) }} }}
            for _, step := range steps {{ step() }}
        }}"""
    for added in "", "func() { spin(120) },":
        (prof.folder / "main.go").write_text(source.format(added))
        run("go", "build", "-o", "app", "main.go", cwd=prof.folder,
            env={**os.environ, "GOCACHE": str(build_dir / "go-cache"), "GOPATH": str(prof.folder)})
        prof("record", "./app")
    rows = json.loads(prof("diff", "--json", "-p", "^main.main.func").stdout)["rows"]
    assert {row["parent"] for row in rows if not row["old"]["samples"]} - {
        "[cut]", "[other]", "[unsampled]"} == {"main.main.func1"}
    prof("flamegraph", "--diff", "prof.data.old", "-o", "diff.svg")
    was = re.findall(r"main.func3 \(.*, was ([\d.]+)%", (prof.folder / "diff.svg").read_text())
    assert max(map(float, was)) > 50


def test_a_library_with_its_version_before_so_is_paired(prof):
    for name in "libbar-1.2.so", "libbar-1.3.so":
        build(prof.folder, name, {"bar.c": f"""static __attribute__((noinline)) void helper() {{
            SPIN(50) }} const char *bar() {{ helper(); return "{name}"; }}"""}, "-shared", "-fPIC")
        build(prof.folder, "program", {"main.c": """static __attribute__((noinline)) void helper() {
            SPIN(50) } const char *bar(); int main() { helper(); bar(); }"""},
              "-Wl,--no-as-needed", f"./{name}")
        prof(*RECORD, "./program")
    assert {row["dso"] for row in diff_rows(prof, "helper")} == {"program", "libbar-1.3.so"}


def test_a_function_in_another_file_says_so(prof):
    for name in "first.c", "second.c":
        build(prof.folder, "program", {name: """
            static __attribute__((noinline)) void parse() { SPIN(50) }
            int main() { parse(); }"""}, "-g")
        prof(*RECORD, "./program")
    [row] = diff_rows(prof, "parse")
    assert (row["old_file"], row["file"]) == ("first.c", "second.c")


def test_a_threads_count_is_not_given_whole_to_one_of_its_names(prof):
    build(prof.folder, "launcher", {"launcher.c": """#include <unistd.h>
        int main(int n, char **v) { SPIN(100) if (n > 1) execv(v[1], v + 1); SPIN(200) }"""})
    (prof.folder / "worker").write_bytes((prof.folder / "launcher").read_bytes())
    (prof.folder / "worker").chmod(0o755)
    for _ in range(2):
        prof(*RECORD, "./launcher", "./worker")
    count = prof.report("--comm", "launcher")["totals"]["task-clock"]
    assert count["status"] == "estimated" and 0.07e9 < count["value"] < 0.15e9
    assert prof.report("--comm", "launcher,worker")["totals"]["task-clock"]["status"] == "exact"
    assert "only a part" in prof("diff", "--fail-above", 50, "--comm", "launcher", status=1).stderr


def test_files_of_one_name_are_told_apart(prof, folder):
    for part in "012":
        source = copy_into(folder / f"part{part}", WORKLOADS / "names" / "namesakes.cpp")
        run("g++", "-O2", "-g", "-c", f"-DPART={part}", "-DSECONDS=0.3", f"-I{WORKLOADS}/names",
            source.name, cwd=source.parent)
    run("g++", *folder.glob("part?/*.o"), "-o", folder / "namesakes")
    prof(*RECORD, "./namesakes")
    rows = prof.report("-s", "srcline,sym", "--focus", "twin")["rows"]
    assert {row["srcline"].split(":")[0] for row in rows if row["sym"] == "twin"} == {
        f"part{part}/namesakes.cpp" for part in "012"}
    prof("export", "-f", "pprof", "-o", "twins.pprof")
    twins = [sorted(row["self"] for row in prof.report(*file)["rows"] if "twin" in row["sym"])
             for file in ([], ["-i", "twins.pprof"])]
    assert len(twins[0]) == 3 and twins[0] == twins[1]

    (folder / "moved").mkdir()
    for part in "12":
        (folder / f"part{part}").rename(folder / "moved" / f"part{part}")
    for part, has_text in ("1", True), ("2", False):
        shown = prof("annotate", "--source-dir", "moved/part1", f"twin (part{part}/namesakes.cpp)")
        assert ("WORK;" in shown.stdout, "cannot read" not in shown.stderr) == (has_text, has_text)


@pytest.mark.parametrize("name", ["work<int>", "void work<int>(int)", "_Z4workIiEvi"])
def test_one_instance_of_a_template_is_not_counted_with_the_others(prof, compiled, name):
    prof(*RECORD, compiled("names/instances.cpp", "-O2", "-DSECONDS=0.3", compiler="g++"))
    parents = by_key(prof.report("--parent", name)["parents"], "parent")
    assert 15 < parents["void work<int>(int)"]["total"] < 35
    assert by_key(prof.report("--parent", "work")["parents"], "parent")["work"]["total"] > 80
    assert "--full-names" in prof("diff", "-p", name, "prof.data", "prof.data").stderr


def shares_of(prof, pattern, *arguments):
    rows = prof.report("--parent", pattern, *arguments)["parents"]
    return {row.get("file", ""): row["total"] for row in rows if row["parent"][0] != "["}


def assert_one_to_three(shares, light, heavy):
    assert set(shares) == {light, heavy} and 2 < shares[heavy] / shares[light] < 4.5, shares


PROPERTY = """{}import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(2000))
class Box:
    @property
    def size(self): spin({})
    {}@size.setter
    def size(self, value): spin({})
Box().size = Box().size
"""


def record_property(prof, above="", get=0.1, between="", put=0.3):
    (prof.folder / "app.py").write_text(PROPERTY.format(above, get, between, put))
    prof("record", "/usr/bin/python3", "app.py")


def changed_parents(prof, pattern):
    rows = json.loads(prof("diff", "--json", "-p", pattern).stdout)["rows"]
    return {row.get("file"): row["new"]["weight"] / max(row["old"]["weight"], 1) for row in rows
            if row["parent"][0] != "["}


def test_a_getter_and_its_setter_stay_apart(prof):
    record_property(prof)
    assert_one_to_three(shares_of(prof, "Box.size"), "app.py:6", "app.py:8")
    assert set(shares_of(prof, "size (app.py:8)")) == {"app.py:8"}
    assert set(shares_of(prof, "size (app.py)")) == {"app.py:6", "app.py:8"}


@pytest.mark.parametrize("above, between, places", [
    ("\n\n", "", {"app.py:8", "app.py:10"}), ("", "\n    ", {"app.py:6", "app.py:9"})])
def test_twins_are_followed_to_their_new_lines(prof, above, between, places):
    record_property(prof)
    record_property(prof, above, between=between)
    growth = changed_parents(prof, "size")
    assert set(growth) == places and all(0.6 < ratio < 1.6 for ratio in growth.values())


def test_a_twin_that_ran_alone_is_compared_with_itself(prof):
    for arguments in (), ("both",):
        (prof.folder / "app.py").write_text(PROPERTY.format("", 0.2, "", 0.2).replace(
            "= Box().size", "= Box().size if __import__('sys').argv[1:] else 0"))
        prof("record", "/usr/bin/python3", "app.py", *arguments)
    growth = changed_parents(prof, "size")
    assert growth["app.py:6"] > 1000 and 0.6 < growth["app.py:8"] < 1.6


def test_closures_of_rust_stay_apart(prof):
    (prof.folder / "main.rs").write_text("""#[inline(never)] fn spin(ms: u128) {
        let start = std::time::Instant::now(); while start.elapsed().as_millis() < ms {} }
        fn main() {
            let light = || { spin(100); println!("light") };
            let heavy = || { spin(300); println!("heavy") };
            light(); heavy() }""")
    run(required("rustc"), "-O", "-g", "main.rs", cwd=prof.folder)
    prof("record", "./main")
    assert_one_to_three(shares_of(prof, "main::main::{{closure}}"), "main.rs:4", "main.rs:5")


NESTED = """subroutine {0}(x)
  real(8) x
  call helper()
  print *, x
contains
  subroutine helper()
    do i = 1, {1}; x = x * 0.999d0 + {1}; end do
  end
end
subroutine with_{0}(x)
  real(8) x
  x = x + 1
entry enter_{0}(x)
  do i = 1, {1}; x = x * 0.998d0 + {1}; end do
end
"""


@pytest.mark.parametrize("flags", ["-O0", "-O0 -g", "-O2 -g"])
def test_procedures_of_fortran_stay_apart(prof, flags):
    (prof.folder / "a.f90").write_text(
        NESTED.format("light", 20000000) + NESTED.format("heavy", 60000000) + "real(8) x\nx = 1\n"
        "call light(x); call heavy(x); call with_light(x); call with_heavy(x)\nprint *, x\nend")
    run(required("gfortran"), *flags.split(), "a.f90", "-o", "a", cwd=prof.folder)
    prof("record", "./a")
    rows = [row["sym"] for row in prof.report()["rows"] if row["self"] > 5]
    entries = "master.with_heavy", "master.with_light"
    assert sorted(rows) == [*(["heavy::helper", "light::helper"] if "-g" in flags else
                              ["helper"] * 2), *entries]


def test_statics_that_were_linked_as_one_unit_stay_apart(prof):
    build(prof.folder, "program", helpers(), "-flto")
    prof(*RECORD, "./program", "both")
    light, heavy = sorted(shares_of(prof, "helper").values())
    assert 2 < heavy / light < 4.5
    build(prof.folder, "program", dict(reversed(helpers().items())), "-flto")
    prof(*RECORD, "./program", "both")
    assert len(shares_of(prof, "helper", "-i", "prof.data", "prof.data.old")) == 1


def test_a_new_function_in_ocaml_changes_no_other(prof):
    for above in "", "let unused x = x + 1\n":
        (prof.folder / "mill.ml").write_text(above + (WORKLOADS / "names/mill.ml").read_text())
        run(required("ocamlopt"), "mill.ml", "-o", "mill", cwd=prof.folder)
        prof("record", "./mill")
    result = prof("diff", "--json", "-p", "Mill.grind")
    [row] = [row for row in json.loads(result.stdout)["rows"] if row["parent"][0] != "["]
    assert min(row["old"]["share"], row["new"]["share"]) > 50 and not result.stderr


def test_a_function_that_an_edit_has_moved_is_one_in_merged_recordings(prof):
    record_property(prof)
    record_property(prof)
    both = "-i", "prof.data", "prof.data.old"
    assert_one_to_three(shares_of(prof, "size", *both), "app.py:6", "app.py:8")
    record_property(prof, above="\n\n")
    assert set(shares_of(prof, "spin", *both)) == set(shares_of(prof, "size", *both)) == {""}


def test_a_twin_that_no_longer_runs_is_not_taken_for_its_neighbour(prof):
    record_property(prof, get=0.3, put=0.1)
    (prof.folder / "app.py").write_text(
        PROPERTY.format("\n", 0.3, "", 0.1).replace("= Box().size", "= 0"))
    prof("record", "/usr/bin/python3", "app.py")
    growth = changed_parents(prof, "size")
    assert growth["app.py:6"] == 0 and 0.6 < growth["app.py:9"] < 1.6
    assert set(changed_parents(prof, "size (app.py:9)")) == {"app.py:9"}


def test_twins_whose_costs_change_places_are_added_up_only_after_an_edit(prof):
    record_property(prof, get=0.1, put=0.3)
    record_property(prof, get=0.3, put=0.1)
    growth = changed_parents(prof, "size")
    assert growth["app.py:6"] > 2 and growth["app.py:8"] < 0.5
    record_property(prof, above="\n", get=0.1, put=0.3)
    [growth] = changed_parents(prof, "size").values()
    assert 0.6 < growth < 1.6


def test_lambdas_on_one_line_stay_apart(prof):
    (prof.folder / "app.py").write_text(
        PROPERTY.split("class")[0].format("") + "for f in lambda: spin(.1), lambda: spin(.3): f()")
    prof("record", "/usr/bin/python3", "app.py")
    assert_one_to_three(shares_of(prof, "<lambda:5>"), "app.py:5:18", "app.py:5:36")


def test_a_dollar_sign_in_a_pattern_is_text(prof):
    (prof.folder / "in.folded").write_text("main;Main$2.run 3\nmain;Main.run 1\n")
    assert shares_of(prof, "Main$2", "-i", "in.folded") == {"": 75}
