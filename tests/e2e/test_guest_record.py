"""The main job on hardware counters."""
import json

import pytest
from harness import assert_share


@pytest.mark.parametrize("kernel", ["new", "old"])
def test_rollup_on_cycles(guest, kernel):
    guest.compile("rollup.c", "-O2", "-g", "-fomit-frame-pointer")
    output = guest.run("""
        prof record -F 10000 ./rollup 150
        section report; prof report --json --parent krava_g
    """, kernel)
    report = json.loads(output["report"])
    assert report["event"] == "cycles"
    assert sum(row["total"] for row in report["parents"] if row["parent"] != "[cut]") >= 99
    assert report["totals"]["instructions"]["status"] == "exact"
    assert_share(report["parents"][0]["total"], 20, report["samples"])
