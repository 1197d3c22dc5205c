"""Reading and working a flame graph: its static picture, and the page that its script draws."""
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from collections import namedtuple

import pytest
from browser import Browser

Frame = namedtuple("Frame", "name share label x y width colour italic")


@pytest.fixture(scope="module", name="running_browser")
def running_browser_fixture():
    with Browser() as browser:
        yield browser


@pytest.fixture(name="browser")
def browser_fixture(running_browser):
    """A test fails if its last page had an error or asked for the network."""
    yield running_browser
    assert running_browser.problems() == []


def draw(prof, name, *arguments):
    prof("flamegraph", "-o", name, *arguments)
    if name.endswith(".svg"):
        subprocess.run(["xmllint", "--noout", prof.folder / name], check=True)
    return prof.folder / name


def write_folded(prof, name, stacks):
    lines = (f"{stack} {weight}\n" for stack, weight in stacks.items())
    (prof.folder / name).write_bytes("".join(lines).encode(errors="surrogateescape"))
    return name


def static_frames(path):
    frames = []
    for group in ElementTree.parse(path).findall("./{*}g/{*}g"):
        title, box, label = (group.find(f"{{*}}{tag}") for tag in ("title", "rect", "text"))
        name, share = re.match(r"(.*) \([\d,]+ samples?, ([\d.]+)%", title.text).groups()
        frames.append(Frame(name, float(share), "" if label is None else label.text,
                            *(float(box.get(key)) for key in ("x", "y", "width")), box.get("fill"),
                            label is not None and label.get("font-style") == "italic"))
    return frames


def static_heading(path):
    return "".join(text.text for text in ElementTree.parse(path).findall("./{*}g/{*}text"))


def drawn_frames(page):
    """Those that have a label, placed in the window."""
    found = page.evaluate("""[...document.querySelectorAll(".frame:has(text)")].map((frame) => {
        const box = frame.firstChild.getBoundingClientRect();
        return [frame.textContent, box.x, box.y, box.width, frame.firstChild.getAttribute("fill"),
                frame.classList.contains("italic")];
    })""")
    return [Frame(frame[0], None, *frame) for frame in found]


def frame_named(frames, name):
    return max((frame for frame in frames if frame.name == name), key=lambda frame: frame.width)


def point_at(page, name):
    frame = frame_named(drawn_frames(page), name)
    spot = frame.x + frame.width / 2, frame.y + 8
    page.mouse.move(*spot)
    return spot


def click_frame(page, name):
    page.mouse.click(*point_at(page, name))


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def show(browser, path, **options):
    assert browser.problems() == []
    page = browser.open(path, **options)
    settle(page)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({selector!r})].map((e) => e.textContent)")


def table(page, name):
    """Its rows, each a dictionary by heading."""
    headings, *rows = page.evaluate(f"""[...document.getElementById("{name}").rows].map(
        (row) => [...row.cells].map((cell) => cell.textContent))""")
    return [dict(zip(headings, row)) for row in rows]


def same_share(text, share):
    """Whether the first percentage in the text is the share, to the two decimals shown."""
    return float(re.search(r"([\d.]+)%", text)[1]) == pytest.approx(share, abs=0.0051)
