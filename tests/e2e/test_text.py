"""The text outputs: golden reports, the terminal, and names that must stay text.

PROF_UPDATE_GOLDEN=1 rewrites the golden reports."""
import csv
import io
import json
import os
import shutil
import unicodedata

import pytest
from harness import ROOT
from screen import STYLES, on_terminal

pytestmark = pytest.mark.sanitize
GOLDEN = ROOT / "tests" / "golden" / "text"
REPORT = "report -i old.folded"
DIFF = "diff old.folded new.folded"
CASES = {
    "plain": (0, REPORT),
    "plain-80": (80, REPORT),
    "plain-140": (140, REPORT),
    "children": (0, f"{REPORT} --children -n --percent-limit 10"),
    "no-children": (0, f"{REPORT} --no-children"),
    "parent-80": (80, f"{REPORT} -p ^parse_"),
    "parent-sort": (0, f"{REPORT} -p render -x -s parent,sym --no-children"),
    "parent-callers": (0, f"{REPORT} -p malloc -g callee"),
    "parent-callees": (0, f"{REPORT} -p parse_request -g"),
    "caller-80": (80, f"{REPORT} -g"),
    "callee-140": (140, f"{REPORT} -g graph,8,callee"),
    "fractal": (0, f"{REPORT} -g fractal,5"),
    "focus": (0, f"{REPORT} --focus parse --ignore malloc"),
    "separated": (0, f"{REPORT} -t , -n"),
    "separated-parent": (0, f"{REPORT} -t ; -p render"),
    "diff-80": (80, DIFF),
    "diff-parent": (0, f"{DIFF} -p render|parse_request"),
    "diff-json": (0, f"{DIFF} --json --percent-limit 15"),
}


@pytest.fixture
def stored(prof):
    for name in ("old.folded", "new.folded"):
        shutil.copy(GOLDEN / name, prof.folder)
    return prof


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


@pytest.mark.parametrize("name", CASES)
def test_golden(stored, name):
    width, words = CASES[name][0], CASES[name][1].split()
    text = on_terminal(stored, width, *words, NO_COLOR="1") if width else stored(*words).stdout
    path = GOLDEN / f"{name}.txt"
    if os.environ.get("PROF_UPDATE_GOLDEN"):
        path.write_text(text)
    assert text == path.read_text()


def test_colour_changes_nothing_else(stored):
    coloured = on_terminal(stored, 80, *REPORT.split())
    assert STYLES.search(coloured)
    assert STYLES.sub("", coloured) == (GOLDEN / "plain-80.txt").read_text()


def test_the_pager_is_for_terminals_and_can_be_turned_off(stored):
    words, pager = REPORT.split(), {"PROF_PAGER": 'echo "paged $LESS"; cat', "LESS": "S"}
    assert on_terminal(stored, 80, *words, **pager).startswith("paged S\n")
    assert "paged" not in on_terminal(stored, 80, *words, "--no-pager", **pager)
    assert "paged" not in stored(*words, env=pager).stdout
    assert on_terminal(stored, 80, *words, PROF_PAGER="true") == ""
    on_terminal(stored, 80, *words, status=1, PROF_PAGER="no-such-pager")


NAMES = [b"\x1b[2J\x1b]0;title\x07", b"</script><b a=\"'&amp;>", b"=cmd|' /C calc'!A0", b"+1",
         b"-1", b"@SUM(A1,A2)", b"\"=1\"", b"a\x08b\tc", b"\xff\xc0\xaf\x9b",
         "\u202eevil\u009b".encode(), b"%n%s", "宽".encode() * 200]
VIEWS = ["", "-g", "-g callee", "-p .", "-p . -T", "-T", "-s sym,dso,srcline,comm"]


@pytest.fixture
def hostile(prof):
    (prof.folder / "h\x1bx").write_bytes(b"".join(b"%s;%s 10\n" % (n, n[::-1]) for n in NAMES))
    return [["report", "-i", "h\x1bx", *view.split()] for view in VIEWS]


def assert_inert(text):
    assert all(c == "\n" or unicodedata.category(c) not in ("Cc", "Cf") for c in text), repr(text)


def test_names_stay_text_on_the_terminal_and_in_a_pipe(prof, hostile):
    for words in [*hostile, ["diff", "h\x1bx", "h\x1bx"], ["annotate", "-i", "h\x1bx", "."]]:
        result = prof(*words)
        assert_inert(result.stdout + result.stderr)
        assert "\\x1b" in result.stdout
        screen = STYLES.sub("", on_terminal(prof, 80, *words))
        assert_inert(screen)
        assert max(map(columns, screen.splitlines())) <= 80
        assert json.loads(prof(*words, "--json").stdout)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_separated_values_cannot_start_a_formula(prof, hostile, separator):
    cells = set()
    for words in hostile:
        text = prof(*words, "-t", separator).stdout
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        assert len(rows) > 1 and len({len(row) for row in rows}) == 1, text
        cells.update(cell for row in rows for cell in row)
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert {"'@SUM(A1,A2)", "'=cmd|' /C calc'!A0", "%n%s"} <= cells


@pytest.mark.parametrize("options, status, word", [
    ("-x", 2, "--parent"), ("-s parent", 2, "--parent"), ("-s size", 2, "host, comm"),
    ("-t =", 2, "separator"), ("-t , --json", 2, "choose one"), ("-g flat", 2, "export"),
    ("-g sideways", 2, "sideways"), ("--tid 1,x", 2, "1,x"), ("--time 3,2", 2, "ends before"),
    ("--time 1,2", 1, "folded"), ("--focus (", 2, "regular expression"),
    ("-e cycles", 1, "not sampled"), ("--focus rendr", 0, "nearest names are: render"),
    ("--dsos libc.so.6", 0, "keep none"),
])
def test_a_mistake_is_named(stored, options, status, word):
    assert word in stored(*REPORT.split(), *options.split(), status=status).stderr
