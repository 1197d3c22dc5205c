"""Each thread's counts, checked with a breakpoint whose hits are known."""
import pytest
from harness import symbol_address

pytestmark = pytest.mark.sanitize
SOFTWARE = ",task-clock,page-faults,minor-faults,cpu-clock"


def test_every_thread_has_a_row(either_prof, compiled):
    either_prof("record", compiled("three.c", "-O0", "-pthread"))
    report = either_prof.report()
    assert len(report["threads"]) == 4
    assert sum(thread["pid"] == thread["tid"] for thread in report["threads"]) == 1
    for event in ("task-clock", "page-faults"):
        counts = [thread["counts"][event] for thread in report["threads"]]
        assert {count["status"] for count in counts} == {"exact"}
        assert sum(count["value"] for count in counts) == report["totals"][event]["value"]


@pytest.mark.parametrize("others, options", [("", ()), (SOFTWARE, ()), ("", ("-n",))],
                         ids=["alone", "beside-four", "no-samples"])
def test_stores_are_counted_exactly(either_prof, compiled, others, options):
    program = compiled("stores.c", "-O1", "-no-pie", "-pthread")
    event = f"mem:{symbol_address(program, 'watched'):#x}/8:w:u"
    printed = either_prof("record", "-e", event + others, *options, program, 320).stdout
    expected = sorted(tuple(map(int, line.split())) for line in printed.splitlines())
    report = either_prof.report()
    assert sorted((t["tid"], t["counts"][event]["value"]) for t in report["threads"]) == expected
    assert {thread["counts"][event]["status"] for thread in report["threads"]} == {"exact"}
    assert report["totals"][event]["value"] == sum(count for _, count in expected)
    assert not options or report["samples"] == 0
