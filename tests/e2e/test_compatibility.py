"""A recording of each released format version opens whole, without its program.

The recordings and what they must give are never rewritten. The JSON may only gain keys.
"""
import json
import re

import pytest
from harness import ROOT

pytestmark = pytest.mark.sanitize
STORED = ROOT / "tests" / "golden" / "recordings"
VERSION = int(re.search(r"FORMAT_VERSION = (\d+)", (ROOT / "profile/format/format.h").read_text())[1])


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
