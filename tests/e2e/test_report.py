"""The outputs of one recording agree, and name what was inlined."""
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from flames import same_share
from harness import ROOT, WORKLOADS, by_key

pytestmark = pytest.mark.sanitize


def test_report_folded_and_flame_graph_agree(prof, compiled):
    prof("record", compiled("rollup.c", "-O2", "-g"), 1000)
    share = prof.report("-p", "krava_g")["parents"][0]["total"]
    stacks = prof.folded()
    inside = sum(weight for stack, weight in stacks.items() if "krava_g" in stack)
    assert 100 * inside / sum(stacks.values()) == pytest.approx(share, abs=0.001)

    prof("flamegraph")
    subprocess.run(["xmllint", "--noout", prof.folder / "flamegraph.svg"], check=True)
    titles = ElementTree.parse(prof.folder / "flamegraph.svg").findall(".//{*}title")
    assert any(t.text.startswith("krava_g") and same_share(t.text, share) for t in titles)
    assert "krava_g" in prof("report", "-g", "callee").stdout
    assert "nearest names are: krava_" in prof("report", "-p", "kravag").stderr


def test_cpp_is_demangled_with_inline_frames_and_lines(prof, compiled):
    prof("record", compiled("helper.cpp", "-O2", "-g"))
    hottest = max(prof.folded().items(), key=lambda item: item[1])[0]
    assert hottest[-3:] == ("main", "shapes::Grid::sweep", "shapes::spin")
    assert "shapes::spin" not in by_key(prof.report("--no-inline")["rows"], "sym")
    assert "shapes::Grid::sweep(long)" in by_key(prof.report("--full-names")["rows"], "sym")

    source = (WORKLOADS / "helper.cpp").read_text().splitlines()
    hot = {f"helper.cpp:{n}" for n, line in enumerate(source, 1) if line.endswith("// hot")}
    assert prof.report("-s", "srcline")["rows"][0]["srcline"] in hot


def test_filters_split_a_recording_and_every_output_follows(prof, compiled):
    prof("record", compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread"))
    whole = prof.report("-T", "-p", "krava_g")

    def samples(*options):
        return prof.report(*options)["samples"]

    for row in prof.report("-s", "cpu")["rows"]:
        # [unsampled] is on no CPU, and is no samples.
        assert row["samples"] == (samples("--cpu", row["cpu"]) if row["cpu"] >= 0 else 0)
    assert 0 < samples("--time", ",300ms") == whole["samples"] - samples("--time", "0.3,")
    assert samples("--focus", "krava_g") == whole["parents"][0]["samples"]
    assert samples("--ignore", "krava_g") == whole["samples"] - whole["parents"][0]["samples"]
    objects = by_key(prof.report("-s", "dso")["rows"], "dso")
    assert samples("--dsos", "ex") == objects["ex"]["samples"]
    assert samples("-i", "prof.data", "-i", "prof.data") == 2 * whole["samples"]

    parts = [part for part in whole["thread_parents"] if part["parent"] == "krava_g"]
    assert len(parts) == len(whole["threads"]) == 3
    for part in parts:
        alone = prof.report("--pid", part["pid"], "--tid", part["tid"], "-p", "krava_g")
        assert alone["parents"][0].items() <= {**part, "inclusive": part["total"]}.items()
        assert sum(prof.folded("--tid", part["tid"]).values()) == alone["weight"]
        thread = by_key(whole["threads"], "tid")[part["tid"]]
        assert alone["threads"] == [thread]
        assert alone["totals"]["page-faults"] == thread["counts"]["page-faults"]

    assert prof.report("--focus", "krava_g")["totals"] == whole["totals"]
    assert "Counts are for whole threads" in prof("report", "-T", "--focus", "krava_g").stdout
    assert "Counts are for whole threads" in prof("report", "-T", "-t,", "--time", ",0.1").stderr
    assert "Counts are for whole threads" in prof.report("--time", ",0.1")["notes"][-1]


def test_thread_names_with_line_breaks_and_escapes_stay_text(prof):
    prof("record", "sh", "-c", r"printf '=a\nb\033[2J\377' > /proc/$$/comm;"
         "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    for view in ("-T", "-s comm", "-T -g", "-T -p .", "-T -t ,", "-s comm -t ,"):
        text = prof("report", *view.split()).stdout
        assert r"=a\x0ab\x1b[2J\xff" in text and "\x1b" not in text
        assert "-t" not in view or "'=a" in text
