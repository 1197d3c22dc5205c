"""prof annotate, with and without the source and the program."""
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOMY, WORKLOADS, assert_share

pytestmark = pytest.mark.sanitize


def annotate(prof, *arguments):
    (function,) = json.loads(prof("annotate", "--json", *arguments).stdout)["functions"]
    return function


def build_and_record(prof, source, *flags):
    shutil.copy(WORKLOADS / source, prof.folder)
    compiler = "c++" if source.endswith(".cpp") else "cc"
    subprocess.run([compiler, "-O2", *flags, source, "-o", "app"], cwd=prof.folder, check=True)
    prof("record", "-e", "task-clock:u", "-F", 4999, *ROOMY, "./app", 1000)


def test_cost_goes_through_inlining_to_lines_and_instructions(prof):
    build_and_record(prof, "helper.cpp", "-g")
    sweep = annotate(prof, "shapes::Grid::sweep")
    own = max((line for line in sweep["lines"] if "inlined" not in line), key=lambda x: x["self"])
    assert own["text"].strip() == "spin(turns);" and own["self"] > 80
    inlined = [line for line in sweep["lines"] if line.get("inlined") == "shapes::spin"]
    assert sum(line["self"] for line in inlined if line["text"].endswith("// hot")) > 80
    assert sum(i["samples"] for i in sweep["instructions"]) == sweep["samples"]

    listing = subprocess.check_output(
        ["objdump", "--disassemble", "--no-show-raw-insn", "app"],
        cwd=prof.folder, text=True)
    body = next(part for part in listing.split("\n\n") if re.match(r"\w+ <_ZN6shapes4Grid", part))
    addresses = ["0x" + address for address in re.findall(r"(\w+):\t", body)]
    listed = [instruction["address"] for instruction in sweep["instructions"]]
    assert listed == addresses[:len(listed)]  # objdump goes on through the padding
    assert sweep["instructions"][-1]["text"].startswith("ret")

    spin = annotate(prof, "shapes::spin")
    assert 0 < len(spin["instructions"]) < len(sweep["instructions"])
    text = prof("annotate", "shapes::spin").stdout
    assert "inlined in shapes::Grid::sweep" in text and "skid" in text and "newer" not in text


def test_calls_carry_their_cost_and_what_is_missing_is_said(prof):
    build_and_record(prof, "rollup.c", "-g")
    function = annotate(prof, "krava_g")
    assert function["samples"] == prof.report("-p", "krava_g")["parents"][0]["samples"]
    for leaf in ("krava_a", "krava_b", "krava_c", "krava_d"):
        (call,) = [i for i in function["instructions"] if i["text"].endswith(f"<{leaf}>")]
        (line,) = [line for line in function["lines"] if leaf in line["text"]]
        assert call["calls"] == line["calls"]
        assert_share(call["calls"], 25, function["samples"], slack=5)
    assert "nearest names are: krava_" in prof("annotate", "kravag", status=1).stderr

    (prof.folder / "rollup.c").touch()
    assert "rollup.c is newer than the program" in prof("annotate", "krava_g").stdout

    (prof.folder / "rollup.c").unlink()
    os.mkfifo(prof.folder / "rollup.c")
    result = prof("annotate", "krava_g")
    assert "--source-dir" in result.stderr and "<krava_a>" in result.stdout
    assert "krava_a(UNIT);" in prof("annotate", "krava_g", "--source-dir", WORKLOADS).stdout

    shutil.copy("/bin/true", prof.folder / "app")
    result = prof("annotate", "krava_g")
    assert "without instructions" in result.stderr and "rollup.c:" in result.stdout
    assert not any("text" in i for i in annotate(prof, "krava_g")["instructions"])


def test_a_program_without_debug_information_has_instructions(prof):
    build_and_record(prof, "rollup.c")
    text = prof("annotate", "krava_g").stdout
    assert "build it with -g" in text and "<krava_d>" in text
