"""The seams between the folders hold."""
import shutil
import subprocess

import pytest
from harness import ROOT

STORED = ROOT / "tests" / "golden" / "recordings"
CHECK = ROOT / "scripts" / "check_includes.py"


@pytest.mark.parametrize("name, warnings", [("v2.data", 1), ("v1.unfinished.data", 3)])
def test_a_recording_is_queried_without_cli_and_in_silence(prof, build_dir, name, warnings):
    result = subprocess.run([build_dir / "tests" / "query", STORED / name, ".", "parse", "absent"],
                            capture_output=True, text=True, check=True)
    expected = [prof.report("-i", STORED / name, "--focus", pattern)["weight"]
                for pattern in (".", "parse", "absent")]
    *weights, heard = map(int, result.stdout.split())
    assert weights == expected and expected[0] > expected[1]
    assert heard >= warnings and not result.stderr


@pytest.fixture
def tree(folder):
    for path in ROOT.glob("*/CMakeLists.txt"):
        if path.parent.name not in ("tests", "bench", "man"):
            shutil.copytree(path.parent, folder / path.parent.name)
    return folder


def check(tree):
    return subprocess.run(["/usr/bin/python3", CHECK, tree], capture_output=True, text=True)


def test_the_tree_passes_the_include_check(tree):
    assert check(tree).returncode == 0, check(tree).stderr


@pytest.mark.parametrize("path, line, complaint", [
    ("unwind/walk.c", '#include "profile/profile.h"', "may not include"),
    ("record/rings/ring.c", '#include "record/sources/source.h"', "folders in a cycle"),
    ("ingest/threads.c", '#include "ingest/proc_resync.h"', "files in a cycle"),
    ("record/loop.c", '#include "ingest/threads.h"', "is private"),
    ("ingest/perf_data/replay.c", '#include "ingest/modules.h"', "is private"),
    ("ingest/modules.c", "long t = clock_ns(0);", "system call"),
    ("analysis/load.c", 'void f(void) { fputs("", stderr); }', "belongs in"),
])
def test_the_include_check_catches(tree, path, line, complaint):
    with open(tree / path, "a") as file:
        print(line, file=file)
    result = check(tree)
    assert result.returncode == 1 and complaint in result.stderr


def test_the_include_check_counts_files(tree):
    for number in range(17):
        (tree / "unwind" / "arch" / f"extra_{number}.c").touch()
    assert "side by side" in check(tree).stderr
