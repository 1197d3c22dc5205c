"""The viewer in a browser: it agrees with the command line, and shows what was asked for."""
import json
import random
import re

import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import (click_frame, draw, drawn_frames, frame_named, point_at, press, same_share,
                    settle, show, static_frames, table, texts, write_folded)

GREY = "#e2e2e2"
INPUTS = "[...document.querySelectorAll('input')].map((input) => [input.checked, input.value])"


def write_script(prof, name, samples):
    """A sample is a thread's name and id, a time, a period, and `function@object` from the root."""
    def frame(text):
        function, _, path = text.partition("@")
        return f"\t0 {function} (/{path or 'app'})\n"

    (prof.folder / name).write_text("".join(
        f"{thread} {tid} {100 + time:.6f}: {period} cycles:\n"
        + "".join(map(frame, reversed(stack.split(";")))) + "\n"
        for thread, tid, time, period, stack in samples))
    return name


def write_run(prof, name, seed, first_tid=10, slowdown=1):
    """A second of three threads, two of them namesakes, whose work changes at half time."""
    chance = random.Random(seed)
    samples = []
    for step in range(6001):
        thread = step % 3
        costs = [2 + 6 * (n % 3 == thread) + 6 * (n % 2 == (step > 3000)) for n in range(12)]
        costs[0] *= slowdown
        leaf = chance.choices(range(12), costs)[0]
        leaf = f"only{seed}" if leaf == 11 else f"f{leaf}"
        samples.append(("io" if thread == 2 else "pool", first_tid + thread, step / 6000,
                        chance.randint(500, 1500), f"main;{leaf}"))
    return write_script(prof, name, samples)


def type_range(page, start, end):
    page.fill("#from", start)
    page.fill("#to", end)
    press(page, "Enter")


def in_sight(page, selector, holder):
    return page.evaluate(f"""(() => {{
        const [a, b] = [{selector!r}, {holder!r}].map(
            (selector) => document.querySelector(selector).getBoundingClientRect());
        return a.width > 0 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
    }})()""")


def test_a_file_compared_with_itself_is_grey_in_any_selection(prof, browser):
    run = write_run(prof, "run", 1)
    page = show(browser, draw(prof, "a.html", "-i", run, "--diff", run))
    for step in (lambda: page.click(".lanes button:has-text('11')"),
                 lambda: type_range(page, "0.1", "0.4"),
                 lambda: page.click(".lanes button:has-text('io')"),
                 lambda: page.click("#byThread")):
        step()
        frames = drawn_frames(page)
        assert len(frames) > 5 and {frame.colour for frame in frames} == {GREY}


@pytest.mark.sanitize
def test_the_page_has_the_verdicts_of_prof_diff(prof, browser):
    def assert_same_verdicts(*filters):
        rows = json.loads(prof("diff", "--json", "old", "new", *filters).stdout)["rows"]
        shown = {row["Function"]: row for row in table(page, "functions") if row["Verdict"]}
        assert {name: row["Verdict"] for name, row in shown.items()} == {
            row["sym"]: row["verdict"] for row in rows}
        assert all(same_share(shown[row["sym"]]["Old self"], row["old"]["share"]) for row in rows)
        return {row["sym"]: row["verdict"] for row in rows}

    write_run(prof, "old", 1)
    write_run(prof, "new", 2, first_tid=20, slowdown=6)
    options = "-i", "new", "--diff", "old"
    page = show(browser, draw(prof, "a.html", *options))
    drawn = {frame.name: frame.colour for frame in drawn_frames(page)}
    press(page, "2")
    verdicts = assert_same_verdicts()
    assert {"grew", "shrank", "displaced"} <= set(verdicts.values())
    static = {frame.name: frame.colour for frame in static_frames(draw(prof, "a.svg", *options))}
    assert static.items() >= drawn.items()
    strong = {name for name, colour in static.items() if int(colour[3:5], 16) < 0xd0}
    assert strong == {"f0", "only2"}
    page.click(".lanes button:has-text('io')")
    assert_same_verdicts("--comm", "io")
    type_range(page, "0.1", "0.4")
    assert "noise" in assert_same_verdicts("--comm", "io", "--time", "0.1,0.4").values()


def test_between_whole_runs_the_part_that_kept_its_cost_is_displaced(prof, compiled, browser):
    """Most of the time is in two functions that change alike, as when a loop runs more often."""
    program = compiled("timed_parts.c", "-O2")
    prof("record", "-o", "old", program, 150, 150, 300)
    prof("record", "-o", "new", program, 600, 600, 300)
    for old, new, verdict in ("old", "new", "grew"), ("new", "old", "shrank"):
        wanted = {"first": verdict, "second": verdict, "third": "displaced"}.items()
        rows = json.loads(prof("diff", "--json", old, new).stdout)["rows"]
        assert {row["sym"]: row["verdict"] for row in rows}.items() >= wanted
        assert "if both runs did the same work" in prof("diff", old, new).stdout
        page = show(browser, draw(prof, f"{new}.html", "-i", new, "--diff", old))
        press(page, "2")
        shown = {row["Function"]: row["Verdict"] for row in table(page, "functions")}
        assert shown.items() >= wanted


def test_a_search_selects_what_parent_does(prof, browser):
    names = ["Map::operator[]", "Vec::operator[]", "operator+", "operators", "parse", "ns::parse",
             "Job.run", "ns::run", "rerun", "all_of", "Parse2", "_ZN2ns4stepEi", "a.b", "axb"]
    stacks = {f"main;{name}": 2 ** place for place, name in enumerate(names)} | {"[cut];x": 5000}
    options = "-i", write_folded(prof, "a.txt", stacks)
    page = show(browser, draw(prof, "a.html", *options))
    for pattern in ["operator[]", "Map::operator[]", "operator+", "operator*", "parse", "run",
                    "[kernel]", "[cut]", "all", "PARSE", "pars", "ns::step(int)", "step", "a.b",
                    "cut", "[[:digit:]]$", r"\<run", r"\d", "[]]", "^(Job|ns)"]:
        kept = prof.report(*options, "--focus", pattern)["weight"]
        page.fill("#search", f" {pattern} ")
        [matched] = texts(page, "#matched")
        share = 100 * kept / sum(stacks.values())
        assert same_share(matched, share) if kept else matched == "No match", pattern


@pytest.mark.parametrize("name", ["a.html", "a.svg"])
def test_the_view_outlives_back_reload_and_a_copied_link(prof, browser, name):
    def view():
        settle(page)
        return (page.evaluate(INPUTS), texts(page, "#selection"),
                [(frame.name, frame.colour) for frame in drawn_frames(page)])

    path = draw(prof, name, "-i", write_run(prof, "run", 1))
    page = show(browser, path)
    if name == "a.html":
        page.click(".lanes button:has-text('io')")
        type_range(page, "0.1", "0.4")
    page.click("#reverse")
    click_frame(page, "f2")
    page.fill("#search", "f2|&")
    expected, link = view(), page.url()
    assert [frame for frame, _ in expected[2]] == ["all", "f2", "main"]
    page.goto("about:blank")
    page.goBack()
    assert view() == expected
    page.reload()
    assert view() == expected
    page = show(browser, path, fragment=link[link.index("#"):])
    assert view() == expected
    page = show(browser, path, fragment="#tab=9&threads=99&from=7&to=3&zoom=5.5.x&function=999")
    assert drawn_frames(page)


@pytest.mark.parametrize("options", [(), ("--reverse", "-T")])
def test_show_in_flame_graph_shows_that_function_alone(prof, browser, options):
    deep = ";".join(f"d{n}" for n in range(60))
    stacks = ["main;wide"] * 3000 + ["main;a;work@liba"] * 1000 + [f"main;{deep};work@libb;{deep}"]
    write_script(prof, "run", [("app", 1, n / 4000, 1, stack) for n, stack in enumerate(stacks)])
    page = show(browser, draw(prof, "a.html", "-i", "run", *options))
    click_frame(page, "wide")
    press(page, "2")
    page.click("#functions td:text-is('libb')")
    page.click("#find")
    settle(page)
    assert texts(page, "#details strong") == ["work"]
    assert texts(page, "#matched") == ["0.02% matched"]
    assert in_sight(page, ".cursor", "#flame")
    assert frame_named(drawn_frames(page), "work").width > 100


def test_the_result_of_a_step_is_in_sight(prof, browser):
    stacks = {f"main;f{n}": 2 for n in range(300)} | {";".join(f"z{n}" for n in range(90)): 700}
    page = show(browser, draw(prof, "a.html", "-i", write_folded(prof, "a.txt", stacks)))
    press(page, "ArrowDown")
    assert texts(page, "#details strong") == ["z0"]
    bottom = page.evaluate("document.getElementById('flame').getBoundingClientRect().bottom")
    low = max((frame for frame in drawn_frames(page) if frame.y + 20 < bottom), key=lambda f: f.y)
    click_frame(page, low.name)
    settle(page)
    assert frame_named(drawn_frames(page), f"z{int(low.name[1:]) + 15}").y + 20 < bottom

    page.fill("#search", "f1")
    press(page, "Enter", "c")
    assert texts(page, "#functions tr:focus .name") == texts(page, "#chosen") == [low.name]
    page.fill("#search", "")
    press(page, "Enter", "1", "c")
    assert texts(page, "#functions tr:focus .name") == texts(page, "#chosen") == [low.name]
    assert in_sight(page, "#functions tr:focus", ".table")
    page.click("#functions button:text-is('Total')")
    assert in_sight(page, "#functions tbody tr", ".table")


def test_the_axis_and_the_typed_range(prof, browser):
    def times():
        return page.inputValue("#from"), page.inputValue("#to")

    options = "-i", write_run(prof, "run", 1)
    page = show(browser, draw(prof, "a.html", *options, "--time", "0.5,0.6"))
    assert times() == ("0.5", "0.6") and texts(page, ".axis span")[:2] == ["500 ms", "510 ms"]
    type_range(page, "0.51005", "0.52")
    samples = prof.report(*options, "--time", "0.51005,0.52")["samples"]
    selection = texts(page, "#selection")
    assert selection[0].startswith(f"{samples} samples in all")
    type_range(page, "0.51005", "0.505")
    assert page.isVisible("#refusal") and texts(page, "#selection") == selection
    page.click(".lanes > div:last-child .track")
    assert times() == ("0.51005", "0.52") and page.isHidden("#refusal")
    assert "in all threads" not in texts(page, "#selection")[0]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_of_a_faded_caller_is_legible(prof, browser, scheme):
    def luminance(channels):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    path = draw(prof, "a.html", "-i", write_folded(prof, "a.txt", {"main;leaf": 5}))
    page = show(browser, path, colorScheme=scheme)
    click_frame(page, "leaf")
    point_at(page, "leaf")
    palette = re.search(r'"palette":(.*?)"legend"', path.read_text())[1]
    ink, opacity, *fills = page.evaluate(f"""(() => {{
        const frame = document.querySelector(".caller .frame");
        const fills = {re.findall("#......", palette)}.map((colour) => {{
            frame.setAttribute("color", colour);
            return getComputedStyle(frame.firstChild).fill;
        }});
        return [getComputedStyle(frame.lastChild).fill, getComputedStyle(frame.firstChild).opacity,
                ...fills];
    }})()""")
    ink = luminance(int(part) / 255 for part in re.findall(r"\d+", ink))
    assert opacity == "1" and len(set(fills)) > 10
    assert min(luminance(map(float, re.findall(r"[\d.]+", fill))) for fill in fills) / ink >= 4.5
