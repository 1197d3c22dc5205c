"""What a user of perf types."""
import json
import re
import subprocess

import pytest
from harness import SAMPLES_ONLY, ROOT, required


@pytest.fixture
def example(compiled):
    return compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread")


@pytest.mark.parametrize("command", "record report stat top annotate diff script".split())
def test_no_option_of_perf_is_unknown(prof, command):
    listing = subprocess.run([required("perf"), command, "-h"], capture_output=True, text=True)
    version = subprocess.check_output([required("perf"), "--version"], text=True)
    if "version 6.1." not in version:
        pytest.skip("the table of habits follows perf 6.1")
    options = re.findall(r"^ +(?:(-\w),? *)?(--[\w-]+)?", listing.stdout + listing.stderr,
                         re.MULTILINE)
    options = {option for pair in options for option in pair if option}
    assert len(options) > 20
    assert not [option for option in options if "there is no option"
                in prof(command, option, "--help", "--help", status=None).stderr]


@pytest.mark.parametrize("words, remedy", [
    ("lock", "--waits"), ("probe", "calls:FUNCTION"), ("record -b true", "no branch records"),
    ("record --switch-output true", "--switch-output=10s"), ("stat --topdown true", "-e"),
    ("report --mem-mode", "nothing like it"), ("annotate --tui", "prof view")])
@pytest.mark.sanitize
def test_a_refusal_names_profs_own_way(prof, words, remedy):
    result = prof(*words.split(), status=2)
    assert remedy in result.stderr and "nearest" not in result.stderr


@pytest.mark.sanitize
def test_everyday_options_work(prof, example):
    prof("record", "--all-user", "--sample-cpu", example, 600)
    report = prof.report("--inline", "-s", "cpu,dso")
    assert all(row["cpu"] >= 0 and row["dso"] != "[kernel]" for row in report["rows"]
               if row["samples"])
    header = prof("report", "--header-only").stdout
    assert f"{example} 600" in header and "krava" not in header
    assert re.match(r"krava_[a-d] ", prof("annotate").stdout)
    assert prof.report("-s", "overhead,symbol")["rows"] == prof.report("-s", "sym")["rows"]
    assert " krava_a\n" in prof("script", "-F", "comm,ip,sym,symoff").stdout
    lines = prof("script", "-F", "comm,tid", *SAMPLES_ONLY).stdout.splitlines()
    assert len(lines) == report["samples"]
    assert all(re.fullmatch(r" *(ex|worker-[ab]|prof) +\d+ *", line) for line in lines)


@pytest.mark.sanitize
def test_counts_come_in_detail_and_at_intervals(prof):
    assert "context-switches" in prof("stat", "-d", "true").stderr
    lines = prof("stat", "-I", 100, "-e", "page-faults", "-x", ",", "sleep", 0.45).stderr
    times = [float(line.split(",")[0]) for line in lines.splitlines() if "page-faults" in line]
    assert len(times) >= 2 and times == sorted(times) and times[-1] >= 0.4


def test_an_interval_leaves_out_its_pause(prof):
    lines = prof("stat", "-I", 300, "-D", 600, "--json", "timeout", 1, "cksum", "/dev/zero",
                 status=None).stderr
    first = json.JSONDecoder().raw_decode(lines)[0]
    assert first["paused"] >= 0.59e9 > first["elapsed"]


@pytest.mark.sanitize
def test_switch_output_rotates(prof):
    prof("record", "--switch-output=1s", "sleep", 1.2)
    assert len(list(prof.folder.glob("prof.data.*Z"))) >= 2
