"""The outputs of one recording agree, and name what was inlined."""
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from harness import WORKLOADS, by_key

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
    assert any(t.text.startswith("krava_g") and f"{share:.2f}%" in t.text for t in titles)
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
