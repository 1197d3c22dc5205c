"""The HTML viewer in a browser, against the text reports of the same recording."""
import random
import re
import subprocess

import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import (click_frame, draw, drawn_frames, frame_named, point_at, press, same_share,
                    settle, show, table, texts, write_folded)
from harness import ROOT, Prof, assert_share, by_key


@pytest.fixture(scope="module")
def example(public, compiled):
    folder = public / "viewer-example"
    folder.mkdir()
    prof = Prof(public / "prof", folder)
    prof("record", compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread"))
    draw(prof, "ex.html")
    return prof


@pytest.fixture
def page(example, browser):
    return show(browser, example.folder / "ex.html")


def assert_functions_agree(page, report):
    page.click("text=Functions")
    rows = {(row["Function"], row["Object"]): row for row in table(page, "functions")}
    krava = [row for row in report["rows"] if row["dso"] == "ex"]
    assert len(krava) >= 5
    for expected in krava:
        row = rows[expected["sym"], "ex"]
        assert same_share(row["Self"], expected["self"])
        assert same_share(row["Total"], expected["total"])
        assert row["Samples"] == f"{expected['samples']:,}"


@pytest.mark.sanitize
def test_every_panel_gives_the_reports_numbers(example, page):
    report = example.report("-p", "krava_g")
    share = by_key(report["parents"], "parent")["krava_g"]["total"]
    page.fill("#search", "krava_g")
    assert same_share(texts(page, "#matched")[0], share)
    page.fill("#search", "")
    page.click("#reverse")
    point_at(page, "krava_a")
    assert same_share(texts(page, "#tooltip div")[0],
                      by_key(example.report()["rows"], "sym")["krava_a"]["self"])

    assert_functions_agree(page, example.report())
    page.click("#functions td:text-is('krava_g')")
    [caller] = table(page, "callers")
    assert caller["Called by"] == "work" and same_share(caller["Total"], share)
    assert {row["Calls"] for row in table(page, "callees")[:4]} == {f"krava_{x}" for x in "abcd"}

    press(page, "3")
    rows = by_key(table(page, "threads"), "Thread")
    for thread in report["threads"]:
        row, counts = rows[thread["name"]], thread["counts"]
        faults = next(text for heading, text in row.items() if heading.startswith("page-faults"))
        assert (row["TID"], row["Samples"]) == (str(thread["tid"]), f"{thread['samples']:,}")
        assert faults == f"{counts['page-faults']['value']:,}"
    assert len(rows) == 4 and rows["Total"]["Samples"] == f"{report['samples']:,}"


def test_a_drag_on_a_lane_filters_as_time_and_comm_do(example, page):
    box = page.evaluate("""[...document.querySelectorAll(".lanes > div")].find((lane) =>
        lane.textContent.startsWith("worker-b")).lastChild.getBoundingClientRect().toJSON()""")
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 10)
    page.mouse.up()
    times = f"{page.inputValue('#from')},{page.inputValue('#to')}"
    report = example.report("--comm", "worker-b", "--time", times)
    assert 0 < report["samples"] < example.report("--comm", "worker-b")["samples"]
    assert texts(page, "#selection")[0].startswith(f"{report['samples']:,} samples in worker-b")
    point_at(page, "krava_g")
    share = by_key(report["rows"], "sym")["krava_g"]["total"]
    assert same_share(texts(page, "#tooltip div")[0], share)
    assert_functions_agree(page, report)

    page.click("#clear")
    page.fill("#to", "0.5")
    press(page, "Enter")
    assert_functions_agree(page, example.report("--time", "0,0.5"))


def test_it_works_by_keyboard_alone(page):
    def current():
        return texts(page, "#details strong")[0]

    whole = frame_named(drawn_frames(page), "all").width
    press(page, "1")
    for _ in range(8):
        if current() != "work":
            press(page, "ArrowDown")
    press(page, "ArrowDown")
    for _ in range(20):
        if current() != "krava_g":
            press(page, "ArrowRight")
    press(page, "Enter")
    assert frame_named(drawn_frames(page), "krava_g").width == whole
    press(page, "c")
    assert texts(page, "#chosen") == ["krava_g"]
    press(page, "Home", "ArrowDown", "Enter")
    assert texts(page, "#chosen") == [table(page, "functions")[1]["Function"]]

    press(page, "3", "ArrowDown", "Enter")
    assert "in worker-a," in texts(page, "#selection")[0]
    press(page, "1")
    assert frame_named(drawn_frames(page), "krava_g").width == whole
    press(page, "Backspace")
    assert current() == "work"
    press(page, "Escape", "Escape")
    assert current() == "all" and page.isHidden("#clear")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_theme_follows_the_system_and_the_button(example, browser, scheme):
    def dark():
        colour = page.evaluate("getComputedStyle(document.querySelector('main')).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page = show(browser, example.folder / "ex.html", colorScheme=scheme)
    assert dark() == (scheme == "dark")
    page.click("#theme")
    assert dark() != (scheme == "dark")


def test_tables_sort_and_count_recursion_once(prof, browser):
    stacks = {"main;even;odd;even;odd;leaf": 60, "main;even": 10, "main;odd;odd": 30}
    page = show(browser, draw(prof, "a.html", "-i", write_folded(prof, "a.txt", stacks)))
    assert not texts(page, "#timeline")
    press(page, "2")
    for heading, order in (("Total", "main odd even leaf"), ("Total", "leaf even odd main"),
                           ("Function", "even leaf main odd")):
        page.click(f"#functions button:text-is('{heading}')")
        assert [row["Function"] for row in table(page, "functions")] == order.split()
    page.click("#functions td:text-is('odd')")
    assert table(page, "functions")[3]["Total"] == "90.00%"
    assert {row["Called by"]: row["Total"] for row in table(page, "callers")} == {
        "even": "60.00%", "main": "30.00%", "odd": "30.00%"}
    assert {row["Calls"]: row["Total"] for row in table(page, "callees")} == {
        "even": "60.00%", "leaf": "60.00%", "odd": "30.00%"}


@pytest.mark.sanitize
def test_a_recording_without_samples_shows_its_counts(prof, browser):
    prof("record", "-n", "-e", "page-faults", "true")
    assert "no samples" in prof("flamegraph").stderr
    assert texts(show(browser, prof.folder / "flamegraph.svg"), "#details span") == ["no samples"]
    page = show(browser, draw(prof, "a.html"))
    faults = prof.report()["totals"]["page-faults"]["value"]
    assert f"{faults:,}" in table(page, "threads")[-1].values()
    press(page, "1", "2")


@pytest.mark.full
def test_the_page_stays_small_however_many_stacks_there_are(prof, browser):
    """What stalls a browser is elements, so their number is checked rather than the time."""
    chance = random.Random(1)
    stacks = {}
    while len(stacks) < 200_000:
        frames = (f"f{depth}_{int(chance.expovariate(1.2))}" for depth in range(14))
        stacks[";".join(frames)] = chance.randint(1, 5)
    page = show(browser, draw(prof, "a.html", "-i", write_folded(prof, "a.txt", stacks)))
    inside = sum(weight for stack, weight in stacks.items() if stack.startswith("f0_1;"))
    click_frame(page, "f0_1")
    assert same_share(texts(page, "#details span")[0], 100 * inside / sum(stacks.values()))
    for step in "#reset", "#reverse", "text=Functions":
        assert page.evaluate("document.querySelectorAll('*').length") < 5000
        page.click(step)
        settle(page)
    assert table(page, "functions")[0]["Function"] == "f13_0"


@pytest.mark.sanitize
def test_a_long_recording_is_thinned_and_says_where_it_estimates(prof, build_dir, browser):
    with (prof.folder / "prof.data").open("wb") as file:
        subprocess.run([build_dir / "bench" / "make_up", "1200000", "3", "12"], stdout=file,
                       check=True)
    path = draw(prof, "a.html")
    assert path.stat().st_size < 3e6
    page = show(browser, path)
    assert "--latency" in texts(page, "header")[0]
    page.click("text=Functions")

    def selves(*options):
        expected = {row["sym"]: row["self"] for row in prof.report(*options)["rows"] if row["self"]}
        rows = by_key(table(page, "functions"), "Function")
        assert len(expected) == 12
        return [(rows[name]["Self"], share) for name, share in expected.items()]

    assert all(same_share(*pair) for pair in selves())
    page.click(".lanes button:has(small:text-is('2'))")
    assert all(same_share(*pair) for pair in selves("--tid", 2))
    assert "estimated" not in texts(page, "#selection")[0]
    for box, time in ("#from", "30"), ("#to", "90"):
        page.fill(box, time)
        page.press(box, "Enter")
    assert "estimated from about 1 sample in" in texts(page, "#selection")[0]
    for text, share in selves("--tid", 2, "--time", "30,90"):
        assert_share(float(text.strip("%")), share, 40_000)
