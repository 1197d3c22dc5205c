"""Options that the kernel cannot follow as typed, and what prof then says."""
import pytest
from harness import by_key


@pytest.fixture(scope="module")
def waiting(compiled):
    return compiled("waiting.c", "-O2", "-g", "-pthread")


@pytest.mark.parametrize("rate", [["-e", "task-clock", "-c", 1000], ["-e", "cpu-clock/period=1/"]])
def test_a_clock_is_weighed_by_the_period_that_it_gets(prof, waiting, rate):
    result = prof("record", *rate, "--call-graph", "none", waiting, "sleeps", 1)
    assert "every 10000 ns" in result.stderr
    report = prof.report("--ignore", "[unsampled]")
    assert report["weight"] == 10000 * report["samples"] > 0


def test_a_filter_gives_the_threads_their_shares(prof, waiting):
    prof("record", "-e", "task-clock", waiting, "sleeps", 3)
    header, *rows = (line.split(",") for line in
                     prof("report", "-T", "-t", ",", "--focus", "^spin$").stdout.splitlines())
    rows = by_key([dict(zip(header, row)) for row in rows], "Thread")
    assert rows["napper"]["Share"].rstrip("%") == "100.00"


def test_a_ring_takes_a_size(prof):
    small = ["record", "--call-graph", "none", "-m"]
    for size in "64K", "1m", "65536B":
        prof(*small, size, "true")
    for size in "2G", "M", "0K", "1MB":
        assert prof(*small, size, "true", status=None).returncode in (2, 125)


def test_a_parent_needs_call_chains(prof, waiting):
    prof("record", "--call-graph", "none", waiting, "sleeps", 3)
    notes = prof("report", "-p", "no_such_caller", status=None).stderr
    assert "has no call chains" in notes and "nearest" not in notes
