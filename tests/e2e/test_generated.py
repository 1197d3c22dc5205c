"""Names for generated code, from perf maps and jitdumps."""
import collections
import json
import platform
import re

import pytest

pytestmark = pytest.mark.sanitize
REPLACED = "[code being replaced]"


@pytest.fixture
def record(compiled):
    def run(prof, *arguments, options=()):
        program = compiled("names/generator.c", "-O2", "-fno-omit-frame-pointer")
        result = prof("record", "-e", "task-clock:u", *options, program, *arguments)
        for path in result.stdout.split():
            (prof.folder / path).unlink()
        return result
    return run


def names_by_caller(prof, *arguments):
    """Weights by the name that code has, for each name that it should have."""
    found = collections.defaultdict(collections.Counter)
    for stack, weight in prof.folded(*arguments).items():
        caller = re.fullmatch("call_(.*)", stack[-2] if len(stack) > 1 else "")
        if caller and caller[0] != "call_init" and "clock" not in stack[-1]:  # that is ld.so's
            found[caller[1]][stack[-1]] += weight
    return found


def assert_named(prof, *callers, arguments=()):
    found = names_by_caller(prof, *arguments)
    assert {caller: list(names) for caller, names in found.items()} == {c: [c] for c in callers}


@pytest.mark.parametrize("how", ["dump", "buffered-dump"])
def test_a_reused_address_has_the_name_that_it_had_then(either_prof, record, how):
    result = record(either_prof, how, "reuse")
    assert_named(either_prof, "first", "second")
    assert "generated code" not in result.stderr


def test_a_perf_map_is_read_as_it_grows(prof, record):
    record(prof, "map", "reuse")
    found = names_by_caller(prof)
    for name in "first", "second":
        total = found[name].total()
        # The clock that stamps files stands still while a VM's CPU does.
        assert found[name][name] > 0.3 * total
        assert found[name][name] + found[name][REPLACED] > 0.95 * total


def test_a_perf_map_written_at_exit_has_no_times(prof, record):
    assert "have the later name" in record(prof, "late-map", "reuse").stderr
    assert list(names_by_caller(prof)["second"]) == ["second"]


def test_code_that_has_moved(prof, record):
    record(prof, "dump", "move")
    assert_named(prof, "first", "second")


def test_every_rotated_file_has_its_names(prof, record):
    record(prof, "dump", "reuse", options=("--rotate", "100ms"))
    files = sorted(prof.folder.glob("prof*.data*"))
    assert len(files) > 1
    assert_named(prof, "first", "second", arguments=[word for f in files for word in ("-i", f)])


def test_merged_files_keep_their_own_names_for_one_address(prof, record):
    record(prof, "map", "reuse", options=("--rotate", "50ms"))
    files = [("-i", file) for file in sorted(prof.folder.glob("prof*.data*"))]
    apart = collections.defaultdict(collections.Counter)
    for file in files:
        for caller, names in names_by_caller(prof, *file).items():
            apart[caller] += names
    assert names_by_caller(prof, *(word for file in files for word in file)) == apart


@pytest.mark.parametrize("how, memory", [
    ("map", "anonymous"), ("late-map", "anonymous"), ("dump", "anonymous"), ("map", "file"),
    ("late-map", "file"), ("map", "private-file"), ("late-map", "data")])
def test_each_side_of_a_fork_has_its_own_names(prof, record, how, memory):
    record(prof, how, "fork", memory)
    assert_named(prof, "old", "first", "second")


def test_code_without_a_map_is_one_row(prof, record):
    assert "/tmp/perf-PID.map" in record(prof, "none", "fork").stderr
    report = prof.report()
    (row,) = (row for row in report["rows"] if row["dso"] == "[anon]")
    assert row["sym"] == "[anon]"
    assert sum("/tmp/perf-PID.map" in note for note in report["notes"]) == 1


def test_annotate_lists_the_code_of_a_jitdump_that_has_gone(prof, record):
    record(prof, "buffered-dump", "reuse")
    (prof.folder / "second.src").write_text("".join(f"line {n}\n" for n in range(1, 31)))
    (function,) = json.loads(prof("annotate", "--json", "^second$").stdout)["functions"]
    hottest = max(function["lines"], key=lambda line: line["self"])
    assert hottest["text"] == "line 20" and hottest["self"] > 95
    listed = function["instructions"]
    assert [i["line"] for i in listed] == [10, 10, 20, 20, 30, 30]
    assert listed[2]["text"].startswith("dec" if platform.machine() == "x86_64" else "subs")
    assert sum(i["samples"] for i in listed) == function["samples"]
