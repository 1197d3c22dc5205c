"""Recordings that differ in what they hold, read together."""
import re

import pytest

pytestmark = pytest.mark.sanitize


@pytest.fixture
def record(prof, compiled):
    def record(name, *options):
        prof("record", "-o", name, *options, compiled("rollup.c", "-O2"), 300)
        return prof.folder / name
    return record


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-3])


def test_shares_add_up_beside_a_recording_without_rows(prof, record):
    paths = record("whole"), record("totals", "--counts", "off")
    assert not prof.report("-i", *paths).get("unbalanced")
    table = prof("report", "-T", "-i", *paths).stdout.rsplit("TID", 1)[1].split("Total")[0]
    shares = [float(share) for share in re.findall(r"([\d.]+)%", table)]
    assert len(shares) == 2 and sum(shares) == pytest.approx(100, abs=0.02)


def test_a_copy_is_noticed(prof, record):
    (prof.folder / "copy").write_bytes(record("first").read_bytes())
    assert "added twice" in prof("report", "-i", "first", "copy").stderr
    assert "added twice" not in prof("report", "-i", "first", record("second")).stderr


def test_the_header_has_the_labels(prof, record):
    record("prof.data", "--label", "a=1", "--label", "b=2", "--label", "a=3")
    assert "Labels: a=3 b=2" in prof("report").stdout


def test_waits_of_an_unfinished_recording_are_in_doubt(root_prof, record):
    cut_short(record("prof.data", "--off-cpu"))
    assert any("still open" in note for note in root_prof.report("-e", "wall")["notes"])
