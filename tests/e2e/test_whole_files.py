"""Whatever prof writes, prof reads whole; and a wait gets its names as a sample does."""
import shutil
import subprocess

import pytest
from harness import WORKLOADS, by_key

MS = 1_000_000


def test_deep_recursion_through_inlined_levels_keeps_them_all(prof, compiled):
    prof("record", compiled("deep_inlined.c", "-O2", "-g"))
    result = prof("report", "--focus", "recurse", "--parent", "level_5")
    assert not result.stderr
    report = prof.report("--focus", "spin", "--parent", "level_5")
    assert report["samples"] > 100
    assert by_key(report["parents"], "parent")["level_5"]["total"] == 100


def time_in_nap(prof, *arguments):
    stacks = prof.folded("-e", "off-cpu", *arguments)
    return sum(weight for stack, weight in stacks.items() if {"_start", "main", "nap"} <= {*stack})


@pytest.mark.sanitize
@pytest.mark.parametrize("rotation", [(), ("--rotate", "300ms")], ids=["one file", "rotated"])
def test_a_sleep_after_lost_mappings_has_its_names(root_prof, compiled, rotation):
    program = compiled("overload.c", "-O2", "-g", "-pthread")
    result = root_prof("record", "--off-cpu", "-F", 5, "--counts", "off", *rotation, program,
                       "nap", 1000)
    assert "mapping and thread records lost" in result.stderr
    assert time_in_nap(root_prof, "-i", *root_prof.folder.glob("prof.data*")) > 900 * MS


@pytest.mark.sanitize
def test_a_sleep_keeps_its_names_in_every_file_after_its_program_is_gone(root_prof, compiled):
    program = shutil.copy(compiled("overload.c", "-O2", "-g", "-pthread"), root_prof.folder)
    result = root_prof("record", "--off-cpu", "--rotate", "400ms", program, "vanish", 2500)
    files = sorted(root_prof.folder.glob("prof.data.*"))
    assert len(files) >= 5 and "overwritten" not in result.stderr
    for path in files[1:-1]:
        waited = sum(root_prof.folded("-e", "off-cpu", "-i", path).values())
        assert time_in_nap(root_prof, "-i", path) == waited > 0


@pytest.mark.parametrize("flags", [["-g"], []], ids=["with DWARF", "without"])
@pytest.mark.parametrize("direction", ["caller", "callee"])
def test_static_namesakes_are_two_nodes_of_a_call_tree(prof, flags, direction):
    for name, more in (("outer", []), ("inner", ["-DINNER"])):
        shutil.copy(WORKLOADS / "names/static_work.c", prof.folder / f"{name}.c")
        subprocess.run(["cc", "-O2", *flags, *more, "-c", f"{name}.c"], cwd=prof.folder, check=True)
    subprocess.run(["cc", "outer.o", "inner.o"], cwd=prof.folder, check=True)
    prof("record", "./a.out")
    tree = prof.report(f"--call-graph={direction}", "--percent-limit", 50)["tree"]
    first, second = (node for node in tree if node["sym"] == "work")
    assert second["depth"] == first["depth"] + 1
    text = prof("report", f"--call-graph={direction}").stdout
    assert (text.index("work (outer.c)") < text.index("work (inner.c)")) == (direction == "caller")
