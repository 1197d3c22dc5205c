"""A recording of each released format version opens whole, without its program.

The recordings and what they must give are never rewritten. The JSON may only gain keys.
"""
import json
import re

import pytest
from forge import Forge
from harness import ROOT, SAMPLES_ONLY

pytestmark = pytest.mark.sanitize
STORED = ROOT / "tests" / "golden" / "recordings"
VERSION = int(re.search(r"FORMAT_VERSION = (\d+)",
                        (ROOT / "profile/format/format.h").read_text())[1])


def assert_holds(found, promised, where="report"):
    if isinstance(promised, dict):
        for key, value in promised.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(promised, list):
        assert len(found) == len(promised), where
        for index, value in enumerate(promised):
            assert_holds(found[index], value, f"{where}[{index}]")
    else:
        assert found == promised, where


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_recording_gives_its_golden_report(prof, version):
    path = STORED / f"v{version}.data"
    assert int.from_bytes(path.read_bytes()[8:12], "little") == version
    report = prof.report("-i", path, "--parent", "parse", "-s", "dso,sym,srcline")
    assert report["finished"]
    assert_holds(report, json.loads(path.with_suffix(".json").read_text()))
    for event in "task-clock", "off-cpu":
        folded = prof("export", "-f", "folded", "--threads", "-e", event, "-i", path).stdout
        assert folded == path.with_suffix(f".{event}.folded").read_text()


def test_the_next_version_is_refused_by_name(prof):
    Forge(version=VERSION + 1).write(prof.folder / "prof.data")
    assert f"format version {VERSION + 1}" in prof("report", status=1).stderr


KINDS = {
    "rotated": ["v1.rotated.0.data", "v1.rotated.1.data", "v1.rotated.2.data"],
    "unfinished": ["v1.unfinished.data"],
    "counts": ["v1.counts.data"],
}


def stored(kind):
    return [STORED / name for name in KINDS[kind]]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_format_1_gives_the_reports_that_it_gave(prof, kind):
    report = prof.report("-i", *stored(kind), "-g", "-T")
    assert_holds(report, json.loads((STORED / f"v1.{kind}.json").read_text()))


@pytest.mark.parametrize("old", [[STORED / "v1.data"], *map(stored, KINDS)], ids=["v1", *KINDS])
def test_format_1_merges_with_and_compares_to_the_present_one(prof, old):
    event = "task-clock" if old[0].name == "v1.data" else "task-clock:u"
    new = STORED / f"v{VERSION}.data"
    if event == "task-clock:u":
        new = prof.folder / "prof.data"
        prof("record", "-e", event, "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
    parts = [prof.report("-i", *files) for files in (old, [new])]
    merged = prof.report("-i", *old, new)
    assert merged["recordings"] == len(old) + 1
    assert merged["samples"] == sum(part["samples"] for part in parts) > 0
    sampled = [prof.report("-i", *files, *SAMPLES_ONLY)["weight"]
               for files in (old, [new], [*old, new])]
    assert sampled[0] + sampled[1] == sampled[2]
    assert len(merged["threads"]) == sum(len(part["threads"]) for part in parts)
    if parts[0]["samples"]:
        assert json.loads(prof("diff", "--json", old[0], new).stdout)["rows"]
