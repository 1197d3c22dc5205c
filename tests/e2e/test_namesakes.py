"""Functions of one name in files of one name stay apart, wherever the program is installed."""
import json
import re

import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import draw, drawn_frames, frame_named, point_at, show, static_frames, texts
from harness import by_key

PYTHON = "/usr/bin/python3"
PARSE, RENDER = "run (parse/__init__.py)", "run (render/__init__.py)"
PACKAGE = """import time
def run(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(20000):
            pass
"""
MAIN = """import sys, parse, render
def main():
    for package, seconds in zip((parse, render), map(float, sys.argv[1:])):
        package.run(seconds)
main()
"""


def record(prof, name, *seconds, main=MAIN):
    for package in "parse", "render":
        (prof.folder / name / package).mkdir(parents=True)
        (prof.folder / name / package / "__init__.py").write_text(PACKAGE)
    (prof.folder / name / "main.py").write_text(main)
    prof("record", "-o", f"{name}.data", PYTHON, f"{name}/main.py", *seconds)
    return f"{name}.data"


def weights(stacks, *names):
    return [sum(weight for stack, weight in stacks.items() if name in stack) for name in names]


def test_every_output_tells_them_apart_and_a_pattern_selects_one(prof, browser):
    data = "-i", record(prof, "app", 0.45, 0.15)
    parse, render, plain = weights(prof.folded(*data), PARSE, RENDER, "run")
    assert parse > 2 * render > plain == 0
    for options in [], ["-g"], ["-p", "run"]:
        text = prof("report", *data, *options).stdout
        assert text.index(PARSE) < text.index(RENDER)
    for pattern in RENDER, "run (app/render/__init__.py)":
        assert sum(prof.folded(*data, "--focus", pattern).values()) == render
    assert sum(prof.folded(*data, "--focus", "run (__init__.py)").values()) == parse + render
    assert not prof.folded(*data, "--focus", "run (ender/__init__.py)")
    picture = draw(prof, "a.svg", *data)
    for frames in static_frames(picture), drawn_frames(show(browser, picture)):
        widths = [frame_named(frames, name).width for name in (PARSE, RENDER)]
        assert widths[0] / widths[1] == pytest.approx(parse / render, rel=0.05)


def test_a_change_between_them_is_no_noise(prof):
    # Verdicts go by shares, so only work that stays the same shows that both have changed.
    main = MAIN + PACKAGE.replace("run", "steady") + "steady(0.9)\n"
    old, new = record(prof, "v1", 0.45, 0.15, main=main), record(prof, "v2", 0.15, 0.45, main=main)
    rows = json.loads(prof("diff", "--json", "-p", "run", old, new).stdout)["rows"]
    rows = by_key([row for row in rows if "file" in row], "file")
    assert {file: row["verdict"] for file, row in rows.items()} == {
        "parse/__init__.py": "shrank", "render/__init__.py": "grew"}


@pytest.mark.parametrize("alone", ["old", "new"])
def test_a_comparison_finds_one_whose_namesake_ran_on_one_side_only(prof, browser, alone):
    files = {side: record(prof, side, *([0.3] if side == alone else [0.3, 0.2]))
             for side in ("old", "new")}
    stacks = prof.folded("-i", files["old"])
    was = f"was {100 * sum(weights(stacks, PARSE, 'run')) / sum(stacks.values()):.2f}%"
    picture = draw(prof, "a.svg", "-i", files["new"], "--diff", files["old"])
    name = PARSE if alone == "old" else "run"
    titles = dict(re.findall(r"<title>(run.*) \([\d,]+ samples, .*(was .*?%)", picture.read_text()))
    assert titles == {name: was, **({RENDER: "was 0.00%"} if alone == "old" else {})}
    page = show(browser, picture)
    point_at(page, name)
    assert was in "".join(texts(page, "#tooltip"))


def test_lambdas_of_one_function_are_told_by_their_lines(prof):
    main = "import parse\n(lambda: parse.run(0.15))()\n(lambda: parse.run(0.05))()\n"
    first, second = weights(prof.folded("-i", record(prof, "app", main=main)),
                            "<lambda:2>", "<lambda:3>")
    assert first > second > 0
