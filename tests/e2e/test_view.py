"""`prof view` in tmux. What its screens show is checked against the reports."""
import json
import os
import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, Prof, by_key
from tmux import Tmux

pytestmark = pytest.mark.sanitize
EXAMPLE = ROOT / "examples" / "ex.c"


@pytest.fixture(scope="module")
def recordings(public, compiled):
    prof = Prof(public / "prof", Path(tempfile.mkdtemp(dir=public)))
    prof("record", "-o", "ex.data", compiled(EXAMPLE, "-O2", "-g", "-pthread"), 2400)
    prof("record", "--off-cpu", "-o", "lock.data",
         compiled(WORKLOADS / "known" / "lock_holder.c", "-O2", "-g", "-pthread"))
    return prof.folder


@pytest.fixture
def tmux(prof, recordings):
    shutil.copy(recordings / "ex.data", prof.folder / "prof.data")
    shutil.copy(recordings / "lock.data", prof.folder)
    with Tmux(prof) as terminal:
        yield terminal


def start(tmux, command="prof view"):
    tmux.run(command)
    return tmux.wait_for(r"\? help")


def report_of_view(tmux):
    """The command that the key c shows, and what that prints as JSON."""
    tmux.press("c")
    command = tmux.wait_for(r"^prof report.*")[0]
    tmux.press("x")
    tmux.wait_for("1 Functions")
    return command, json.loads(tmux.prof(*shlex.split(command)[1:], "--json").stdout)


def assert_rows_are_the_reports(tmux, *options):
    command, report = report_of_view(tmux)
    assert all(option in command for option in options), command
    screen = tmux.wait_for("Self").string
    shown = re.findall(r"^ *(\d+\.\d\d)% +(\d+\.\d\d)% ", screen, re.MULTILINE)
    assert shown and len(shown) >= min(len(report["rows"]), 8), screen
    for (own, total), row in zip(shown, report["rows"]):
        assert (float(own), float(total)) == pytest.approx((row["self"], row["total"]), abs=0.0051)


def test_a_few_keys_lead_to_a_rollup_its_hottest_line_and_a_threads_share(tmux):
    report = tmux.prof.report("-p", "krava_g", "-T")
    start(tmux)
    tmux.press("/", "krava_g", "Enter", "Enter")
    total = tmux.wait_for(r"^ *([\d.]+)% +±([\d.]+) .* krava_g$")
    parent = by_key(report["parents"], "parent")["krava_g"]
    assert list(map(float, total.groups())) == pytest.approx(
        [parent["total"], parent["margin"]], abs=0.0051)
    [part] = [part for part in report["thread_parents"]
              if (part["name"], part["parent"]) == ("worker-b", "krava_g")]
    share = tmux.wait_for(rf"worker-b +{part['tid']} +([\d.]+)% of the thread")[1]
    assert float(share) == pytest.approx(part["total"], abs=0.0051)
    tmux.press("a")
    line = int(tmux.wait_for(r"^\S*ex\.c:(\d+)")[1])
    assert re.fullmatch(r"\s+krava_[a-d]\(\w+\);", EXAMPLE.read_text().splitlines()[line - 1])
    tmux.press("s")
    tmux.wait_for(r"call +.*krava_")
    tmux.press("BSpace", "BSpace", "BSpace", "BSpace")
    tmux.wait_for("This is where you began")


def test_filters_give_the_figures_of_the_command_that_is_shown(tmux):
    start(tmux)
    assert_rows_are_the_reports(tmux)
    for keys, option in [(["5", "/", "worker-a", "Enter", "Enter"], "--tid"),
                         (["u", "r", "0.02,0.2", "Enter"], "--time 0.02,0.2"),
                         (["/", "krava_g", "Enter", "z"], "--focus krava_g"),
                         (["u", "/", "krava_a", "Enter", "x", "s"], "--children"),
                         (["w"], "--latency"), (["]", "]"], "--latency --time")]:
        tmux.press(*keys)
        assert_rows_are_the_reports(tmux, option)
    tmux.press("q")
    tmux.wait_for(r"^prof report --children --latency .*\n(.*\n)?exit 0")


def test_hotter_rows_are_never_out_of_sight_unannounced(tmux):
    start(tmux, "stty rows 12; prof view")
    tmux.press("G")
    tmux.wait_for(r"Function +↑ \d+ more")
    tmux.press("w")
    tmux.wait_for(r"Function *\n(.*\n)*Shares of elapsed time")


def test_trees_have_the_reports_shares(tmux):
    nodes = by_key(tmux.prof.report("-g")["tree"][::-1], "sym")
    start(tmux, "prof report --tui -g")
    share = tmux.wait_for(r"^ *([\d.]+)% .*start_thread")[1]
    assert float(share) == pytest.approx(nodes["start_thread"]["total"], abs=0.0051)
    tmux.press("4")
    tmux.wait_for(r"^▏all")
    tmux.press("/", "start_thread", "Enter")
    tmux.wait_for(rf"{share}% ±.*start_thread")
    tmux.press("3")
    tmux.wait_for(r"then its callers\n.*▸ krava_")


def test_waits_and_weightings_are_those_of_the_reports(root_prof, tmux):
    lookup = next(row for row in tmux.prof.report("-i", "lock.data", "--waits")["waits"]
                  if (row["sym"], row["kind"]) == ("lookup", "lock"))
    start(tmux, "prof report --tui --waits -i lock.data")
    row = tmux.wait_for(r"^ *([\d.]+) (m?)s +(\d+) .* lock +lookup\n +(\d+)% woken by writer")
    assert float(row[1]) == pytest.approx(lookup["total"] / (1e6 if row[2] else 1e9), abs=0.0051)
    assert int(row[3]) == lookup["count"]
    assert int(row[4]) == pytest.approx(lookup["wakers"][0]["share"], abs=0.51)
    for keys, option in [("1 w w", "--critical-path"), ("] ] ]", "--critical-path --time"),
                         ("e", "-e off-cpu --time"), ("w", "--latency --time")]:
        tmux.press(*keys.split())
        assert_rows_are_the_reports(tmux, option)


def test_a_weighting_is_of_the_recording_that_was_opened(tmux):
    wanted = tmux.prof.report("--latency")["rows"][0]
    start(tmux)
    os.replace(tmux.prof.folder / "lock.data", tmux.prof.folder / "prof.data")
    tmux.press("w")
    tmux.wait_for(rf"of elapsed\n(.*\n){{3}}.*{re.escape(wanted['sym'])}$")


def test_what_no_sample_saw_is_shown_as_in_the_report(tmux, ordinary_prof):
    ordinary_prof("record", "--all-user", "-o", "kernel.data", "dd", "if=/dev/zero",
                  "of=/dev/null", "bs=64k", "count=100000")
    start(tmux, "prof view kernel.data")
    tmux.wait_for(r"\[unsampled\]")
    assert_rows_are_the_reports(tmux)


def test_the_mouse_the_help_and_a_resize(tmux):
    tabs = start(tmux, "TERM=xterm-256color prof view").string.splitlines()[1]
    tmux.click(1, tabs.index("Threads"))
    tmux.wait_for("TID Thread")
    tmux.click(2, 10, release_at=50)
    tmux.wait_for("in --time")
    tmux.press("?")
    tmux.wait_for("choose a screen")
    tmux.press("x", "u")
    for columns, rows in (8, 3), (1, 1), (150, 40):
        tmux("resize-window", "-x", columns, "-y", rows)
        tmux.press(*"1 2 3 4 5 8 1 p a 1".split())
    tmux.wait_for(r"\A(.*\n){39}.{144}\? help$")


def test_hostile_and_wide_names_stay_text_without_colour(tmux):
    names = ["\x1b[2J\x1bktitle\x07", "宽" * 200, "a\x08b\tc%n%s", "\u202eevil"]
    (tmux.prof.folder / "names").write_text("".join(f"main;{name} 10\n" for name in names))
    start(tmux, "NO_COLOR=1 LC_ALL=C prof view names")
    for key, pattern in ("1", "Called by"), ("2", "what it calls"), ("3", "its callers"), \
                        ("4", r"^\[all"):
        tmux.press(key)
        screen = tmux.wait_for(pattern).string
        assert "\\x1b" in screen and "宽" in screen and "\u202e" not in screen, screen
        assert "? help" in screen.splitlines()[23]
        assert not re.search(r"\x1b\[(3[0-8]|4[0-8])", tmux("capture-pane", "-p", "-e"))
    tmux.press("w")
    tmux.wait_for("needs samples that have times")


def test_one_sample_is_singular(tmux):
    (tmux.prof.folder / "one").write_text("main;work 1\n")
    assert " 1 sample of " in start(tmux, "prof view one").string


def test_the_terminal_is_left_as_it_was(tmux):
    for ending in "q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1:
        start(tmux, "stty -g >before; sh -c 'echo $$ >pid; exec prof view'")
        assert tmux.state("alternate_on") == tmux.state("mouse_any_flag") == "1"
        if isinstance(ending, str):
            tmux.press(ending)
        else:
            os.kill(int((tmux.prof.folder / "pid").read_text()), ending)
        tmux.wait_for(r"\$$")
        assert tmux.state("alternate_on") == tmux.state("mouse_any_flag") == "0"
        assert tmux.state("cursor_flag") == "1"
        tmux.run("stty -g | cmp before")
        tmux.wait_for("^exit 0")


def test_without_a_terminal_it_names_the_report(prof, recordings):
    assert "prof report" in prof("view", recordings / "ex.data", status=2).stderr


def test_a_namesake_is_found_and_shown_with_its_place(tmux):
    (tmux.prof.folder / "app.py").write_text("def run(): sum(range(9000000))\nrun()\n" * 2)
    tmux.prof("record", "/usr/bin/python3", "app.py")
    start(tmux)
    tmux.press("/", "run (app.py:3)", "Enter", "Enter")
    tmux.wait_for(r"±[\d.]+ .* run \(app.py:3\)$")
    tmux.press("4")
    tmux.wait_for(r"run \(app.py:3\)")
