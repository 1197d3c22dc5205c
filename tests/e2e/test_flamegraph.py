"""The SVG, as a static picture and in a browser."""
import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import (click_frame, draw, drawn_frames, frame_named, point_at, press, same_share,
                    settle, show, static_frames, static_heading, texts, write_folded)
from harness import ROOMY

STACKS = {"main;parse;read": 2000, "main;parse": 1000, "main;run;step;read": 4000,
          "main;run;step;step": 2000, "[cut];deep;read": 1000}
HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--<script>",
           "]]>&amp\"'", "__proto__", "日本語の関数🔥" * 40]


@pytest.fixture
def small(prof):
    return write_folded(prof, "small.txt", STACKS)


@pytest.mark.sanitize
def test_static_frames_are_as_wide_as_their_shares_and_stand_on_their_callers(prof, small):
    frames = static_frames(draw(prof, "a.svg", "-i", small))
    assert [(frame.name, frame.share) for frame in frames] == [
        ("all", 100), ("[cut]", 10), ("deep", 10), ("read", 10), ("main", 90), ("parse", 30),
        ("read", 20), ("run", 60), ("step", 60), ("read", 40), ("step", 20)]
    whole, main, parse, run = (frame_named(frames, n) for n in ("all", "main", "parse", "run"))
    for frame in frames:
        assert frame.width == pytest.approx(whole.width * frame.share / 100, abs=1)
    assert whole.y > main.y > parse.y == run.y
    assert (parse.x, run.x) == pytest.approx((main.x, parse.x + parse.width + 1), abs=0.02)

    frames = static_frames(draw(prof, "a.svg", "-i", small, "--reverse"))
    assert {f.name: f.share for f in frames if f.y == frames[1].y} == {
        "parse": 10, "read": 70, "step": 20}
    assert frames[0].y < frames[1].y


def test_zoom_search_tooltip_and_resize(prof, small, browser):
    page = show(browser, draw(prof, "a.svg", "-i", small), width=900)
    whole = frame_named(drawn_frames(page), "all").width
    assert 840 < whole < 900
    point_at(page, "parse")
    assert texts(page, "#tooltip > *")[:3] == [
        "parse", "30.00% ±0.90, 3,000 samples", "10.00% self"]

    click_frame(page, "parse")
    frames = drawn_frames(page)
    assert [frame.name for frame in frames] == ["all", "main", "parse", "read"]
    assert frames[3].width == pytest.approx(whole * 2 / 3, abs=1)
    press(page, "Escape", "/", *"step")
    assert texts(page, "#matched") == ["60.00% matched"]
    frames = drawn_frames(page)
    assert {f.name for f in frames if f.colour == frame_named(frames, "step").colour} == {"step"}
    for pattern, result in ("^(pars|dee)", "40.00% matched"), ("(", "No match"), ("", ""):
        page.fill("#search", pattern)
        assert texts(page, "#matched") == [result]

    page.setViewportSize(width=1500, height=600)
    settle(page)
    assert frame_named(drawn_frames(page), "all").width == pytest.approx(whole + 600)


def assert_script_draws_the_static_picture(browser, path):
    def wide(frames):
        root = frames[0]
        frames = sorted(frames, key=lambda frame: (abs(frame.y - root.y), frame.x))
        return [(f.label[:3], f.colour, f.italic, round(f.x - root.x), round(f.width))
                for f in frames if f.width > 60]

    static = static_frames(path)
    page = show(browser, path, width=1200, height=3000)
    missing = static[0].width - drawn_frames(page)[0].width
    page.setViewportSize(width=1200 + round(missing), height=3000)
    settle(page)
    drawn, expected = wide(drawn_frames(page)), wide(static)
    assert [frame[:3] for frame in drawn] == [frame[:3] for frame in expected]
    for frame, other in zip(drawn, expected):
        assert frame[3:] == pytest.approx(other[3:], abs=1)


def test_script_and_static_picture_agree_on_a_recording(prof, compiled, browser):
    prof("record", compiled("helper.cpp", "-O2", "-g"))
    for options in [], ["-T"], ["-T", "--reverse"]:
        path = draw(prof, "a.svg", *options)
        assert frame_named(static_frames(path), "shapes::spin").italic
        assert_script_draws_the_static_picture(browser, path)


@pytest.mark.sanitize
def test_diff_colours_by_change_of_share(prof, browser):
    write_folded(prof, "old.txt", {"m;same": 2000, "m;noise": 2000, "m;slower": 1000,
                                   "m;faster": 4000, "m;gone": 1000})
    write_folded(prof, "new.txt", {"m;same": 4000, "m;noise": 4040, "m;slower": 6000,
                                   "m;faster": 3960, "m;fresh": 2000})
    path = draw(prof, "a.svg", "-i", "new.txt", "--diff", "old.txt")
    redness = {f.name: int(f.colour[1:3], 16) - int(f.colour[5:], 16) for f in static_frames(path)}
    assert redness["slower"] == redness["fresh"] > 100 and redness["faster"] < -100
    assert redness["same"] == redness["m"] == 0 < redness["noise"] < 30
    assert "10.00% of it was in stacks that no longer occur" in static_heading(path)
    assert_script_draws_the_static_picture(browser, path)
    for name in "a.svg", "a.html":
        page = show(browser, draw(prof, name, "-i", "new.txt", "--diff", "old.txt", "--reverse"))
        point_at(page, "noise")
        assert "was 20.00%, within noise" in texts(page, "#tooltip > *")


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["a.svg", "a.html"])
def test_hostile_function_names_stay_text(prof, browser, name):
    stacks = {f"main;{text}": 100 for text in [*HOSTILE, "esc\x1b[0m\udcff\u202e"]}
    path = draw(prof, name, "-i", write_folded(prof, "odd.txt", stacks), "--title", HOSTILE[0])
    expected = {*HOSTILE, r"esc\x1b[0m\xff\xe2\x80\xae"}
    if name.endswith(".svg"):
        frames = static_frames(path)
        assert {frame.name for frame in frames} == {"all", "main", *expected}
        label = frame_named(frames, HOSTILE[-1]).label
        assert label.endswith("…") and HOSTILE[-1].startswith(label[:-1])

    page = show(browser, path)
    assert texts(page, "h1") == [HOSTILE[0]] and len(texts(page, "script, img")) == 1
    seen = set()
    for frame in drawn_frames(page)[2:]:
        page.mouse.move(frame.x + 5, frame.y + 5)
        [full] = texts(page, "#tooltip strong")
        assert full.startswith(frame.label.rstrip("…"))
        seen.add(full)
    assert seen == expected
    assert page.evaluate("""[...document.querySelectorAll(".frame text")].every((label) =>
        label.getComputedTextLength() < label.previousSibling.width.baseVal.value)""")


@pytest.mark.sanitize
def test_odd_thread_names_and_operators(prof, compiled, browser):
    prof("record", *ROOMY, compiled("odd_names.cpp", "-O2", "-g", "-pthread"))
    names = {"[pool] 12", "a;b", r"two\x0alines", r"bad\xff", r"\x1b[31m", "</script>]]>"}
    frames = static_frames(draw(prof, "a.svg", "-T", "--full-names"))
    towers = [frame for frame in frames if frame.y == frames[1].y]
    assert names <= {frame.name.rsplit("-", 1)[0] for frame in towers}
    assert sum(frame.share for frame in towers) == pytest.approx(100, abs=0.2)
    assert any(frame.name.endswith(">::operator<<(long const&) const") for frame in frames)
    assert any(frame.name.startswith('operator""') for frame in frames)

    page = show(browser, draw(prof, "a.html"))
    assert names <= set(texts(page, ".lanes button span"))
    press(page, "3")
    assert names <= set(texts(page, "#threads td"))


@pytest.mark.sanitize
def test_heading_is_the_reports_on_a_cut_and_unfinished_recording(prof, compiled, browser):
    prof("record", "--call-graph", "none", compiled("rollup.c", "-O2", "-g"), 1000)
    data = prof.folder / "prof.data"
    data.write_bytes(data.read_bytes()[:-3])
    header = prof("report", "-s", "sym").stdout.split("\n\n")[0].splitlines()
    assert "unfinished" in "".join(header) and "cut" in "".join(header)

    path = draw(prof, "a.svg", "--show-arguments")
    assert all(line in static_heading(path) for line in header)
    for file in path, draw(prof, "a.html", "--show-arguments"):
        page = show(browser, file)
        assert texts(page, "#heading > *") == header
        point_at(page, "[cut]")
        assert same_share(texts(page, "#tooltip div")[0], 100)


@pytest.mark.sanitize
def test_a_long_title_keeps_both_ends(prof, small):
    path = draw(prof, "a.svg", "-i", small, "--title", f"cc {'é' * 500} (unfinished)")
    assert static_heading(path).startswith(f"cc {'é' * 77}…{'é' * 27} (unfinished)")


@pytest.mark.sanitize
def test_a_very_deep_stack_scrolls(prof, browser):
    stack = ";".join(f"f{level}" for level in range(5000))
    page = show(browser, draw(prof, "a.svg", "-i", write_folded(prof, "deep.txt", {stack: 5})))
    assert "all" in texts(page, ".frame") and len(texts(page, ".frame")) < 100
    page.evaluate("document.getElementById('flame').scrollTop = 0")
    settle(page)
    click_frame(page, "f4999")
    assert texts(page, "#details strong") == ["f4999"]


def test_xmllint_accepts_more_than_ten_megabytes_of_data(prof):
    stacks = {"main;hot": 100_000, **{f"main;{'x' * 2000}{n}": 1 for n in range(6000)}}
    path = draw(prof, "a.svg", "-i", write_folded(prof, "long.txt", stacks))
    assert path.stat().st_size > 12_000_000
    assert [frame.name for frame in static_frames(path)] == ["all", "main", "hot"]


@pytest.mark.sanitize
def test_mistakes_are_explained_and_overwrite_nothing(prof, small):
    (prof.folder / "flamegraph.svg").write_text("precious")
    assert "NAME.svg" in prof("flamegraph", "-i", small, "-o", "a.png", status=2).stderr
    assert "--diff absent" in prof("flamegraph", "-i", small, "--diff", "absent", status=1).stderr
    assert "no samples to compare" in prof("flamegraph", "-i", small, "--diff", small, "--ignore",
                                           ".", status=1).stderr
    assert (prof.folder / "flamegraph.svg").read_text() == "precious"
