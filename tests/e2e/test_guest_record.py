"""The main job on hardware counters."""
import json
import re

import pytest
from harness import ROOT, assert_share, by_key


@pytest.mark.parametrize("kernel", ["new", pytest.param("old", marks=pytest.mark.full)])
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


@pytest.mark.full
def test_true_shares_on_cycles(guest):
    for name in ("rounds", "requests"):
        guest.compile(f"known/{name}.c", "-O2", "-pthread")
    output = guest.run("""
        prof record --duration 200ms ./rounds 1001001
        section rounds; prof report --json -p fifth
        section quiet; prof record --duration 500ms ./requests 400
        section requests; prof report --json -p parse -p reply -p housekeeping
    """)
    for name, truths in (("rounds", {"fifth": 20}),
                         ("requests", {"parse": 37.5, "reply": 12.5, "housekeeping": 50})):
        report = json.loads(output[name])
        assert report["event"] == "cycles"
        rows = by_key(report["parents"], "parent")
        for part, truth in truths.items():
            assert abs(rows[part]["total"] - truth) < 2 * rows[part]["margin"] + 3, rows


def test_kernel_code_is_listed_and_calls_are_counted(guest):
    guest.compile(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread")
    output = guest.run("""
        prof record -F 5000 dd if=/dev/zero of=/dev/null bs=1k count=20000
        section annotate; prof annotate --all el0_svc_common
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        section stat; as_user prof stat --json -o counts -e calls:krava_g ./ex 12
        section counts; cat counts
    """)
    assert re.search(r"\bbl +.*<invoke_syscall", output["annotate"]), output["annotate"]
    totals = json.loads(output["counts"])["totals"]
    assert totals["calls:krava_g"] == {"value": 12, "status": "exact"}


def test_throttling_is_counted_and_shown(guest):
    guest.compile("rollup.c", "-O2", "-g")
    output = guest.run("""
        echo 100 >/proc/sys/kernel/perf_event_max_sample_rate
        section messages; prof record -e cycles -c 100000 ./rollup 100 2>&1
        section text; prof report 2>&1
        section report; prof report --json
    """)
    report = json.loads(output["report"])
    throttles = report["losses"]["throttles"]
    assert throttles > 0 and report["totals"]["cycles"]["status"] == "exact"
    for shown in output["messages"], output["text"]:
        assert f"{throttles:,} throttlings by the kernel" in shown
    assert "while the kernel throttled the sampler" in " ".join(output["text"].split())
