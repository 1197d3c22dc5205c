"""Each export, opened by the program that it is for."""
import gzip
import json
import re
import subprocess
import time
from collections import Counter

import pytest
from browser import Browser
from harness import SAMPLES_ONLY, ROOMY, ROOT, WORKLOADS
from script_text import fold_script, parse_script

ODD_FUNCTION = r"odd<&>;</script>\x1b\xff' 1"
ODD_THREADS = {r"#a;b\x0ac", " <&\"'" + r"\x1b[31m", r"</script>\xff", "pool 12"}


def go_pprof(prof, *options, inputs=()):
    prof("export", "-f", "pprof", "-o", "profile.pb.gz", *inputs)
    done = subprocess.run(["go", "tool", "pprof", *options, "profile.pb.gz"], cwd=prof.folder,
                          env=prof.env, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def fold_pprof(prof, inputs=()):
    stacks = Counter()
    traces = go_pprof(prof, "-traces", "-unit=ns", inputs=inputs)
    for trace in re.split(r"^-+\+-+\n", traces, flags=re.M)[1:-1]:
        weight, frames = re.search(r"^ *(\d+)(?:ns)?   (.*)", trace, re.M | re.S).groups()
        names = [line.strip().removesuffix(" (inline)") for line in frames.splitlines()]
        stacks[tuple(reversed(names))] += int(weight)
    return stacks


def fold_speedscope(document, profile):
    stacks = Counter()
    for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
        stacks[tuple(document["shared"]["frames"][i]["name"] for i in stack)] += weight
    assert profile["endValue"] == stacks.total()
    return stacks


def rows_of(prof, *options):
    return [json.loads(line) for line in prof("export", "-f", "rows", *options).stdout.splitlines()]


def assert_all_agree(prof, *options):
    """Every format has the same weight for every stack. Only some have to escape a semicolon."""
    folded = prof.folded(*options)
    rows = Counter()
    for row in rows_of(prof, *options):
        rows[tuple(row["stack"])] += row["weight"]
    assert rows == folded
    plain = {tuple(name.replace(r"\x3b", ";") for name in stack): weight
             for stack, weight in folded.items()}
    document = json.loads(prof("export", "-f", "speedscope", *options).stdout)
    assert fold_speedscope(document, document["profiles"][0]) == plain
    assert fold_script(prof("script", *options).stdout) == plain
    assert fold_pprof(prof, options) == plain
    return plain


@pytest.mark.sanitize
def test_every_export_gives_the_share_that_the_report_does(prof, compiled):
    prof("record", "-e", "task-clock", compiled("rollup.c", "-O2", "-g"), 600)
    stacks = assert_all_agree(prof)
    share = 100 * sum(w for stack, w in stacks.items() if "krava_g" in stack) / sum(stacks.values())
    assert share == pytest.approx(prof.report("-p", "krava_g")["parents"][0]["total"], abs=0.001)
    assert all("krava_g" in stack for stack in assert_all_agree(prof, "--focus", "krava_g"))


@pytest.mark.sanitize
def test_cut_stacks_and_empty_selections_are_exported(prof):
    (prof.folder / "in").write_text("main;a 3\n[cut];b 2\n[cut] 1\n")
    assert assert_all_agree(prof, "-i", "in") == {
        ("main", "a"): 3, ("[cut]", "b"): 2, ("[cut]", "[unknown]"): 1}
    nothing = ["-i", "in", "--tid", 5]
    assert not rows_of(prof, *nothing) and not prof("script", *nothing).stdout
    assert json.loads(prof("export", "-f", "speedscope", *nothing).stdout)["profiles"]
    assert gzip.decompress(prof("export", "-f", "pprof", *nothing, text=False).stdout)


@pytest.mark.sanitize
def test_pprof_has_mappings_lines_inlines_labels_and_a_start(prof, compiled):
    program = compiled("helper.cpp", "-O2", "-g")
    before = time.time()
    prof("record", "-e", "task-clock", "-e", "page-faults/period=1/", "--label", "my-app=shop",
         program)
    raw = go_pprof(prof, "-raw")
    assert "samples/count cpu/nanoseconds" in raw and "PeriodType: cpu nanoseconds" in raw
    assert "thread:[helper]" in raw and "my_app:[shop]" in raw and re.search(r"tid:\[\d+", raw)
    start = re.search(r"^Time: (\S+ \S+ \S+)", raw, re.M)[1]
    assert before - 1 <= int(subprocess.check_output(["date", "+%s", "-d", start])) <= time.time()
    build_id = re.search(r"Build ID: (\w+)", subprocess.getoutput(f"readelf -n {program}"))[1]
    assert re.search(rf"^Mappings\n\d+: \S+ {program} {build_id} \[FN\]\[FL\]\[LN\]\[IN\]",
                     raw, re.M)

    source = (WORKLOADS / "helper.cpp").read_text().splitlines()
    line = re.search(r"shapes::spin \S+helper.cpp:(\d+) \(inline\)",
                     go_pprof(prof, "-top", "-lines"))
    assert source[int(line[1]) - 1].endswith("// hot")
    other = next(row["event"] for row in rows_of(prof) if row["event"] != "task-clock")
    assert re.search(r"^samples/count page_faults\w*/count$",
                     go_pprof(prof, "-raw", inputs=["-e", other]), re.M)


@pytest.mark.sanitize
def test_odd_names_stay_text(prof, compiled):
    prof("record", "-e", "task-clock", *ROOMY, compiled("odd_names.c", "-O1", "-pthread"))
    assert any(stack[-1] == ODD_FUNCTION for stack in assert_all_agree(prof))
    for command in (["export", "-f", "folded", "-T"], ["export", "-f", "rows"], ["script"],
                    ["export", "-f", "speedscope"], ["script", "-G"], ["script", "-D"]):
        assert not re.search(r"[\0-\x08\x0b-\x1f]", prof(*command, text=False).stdout.decode())

    names = set(re.findall(r"thread:\[(.*)\]$", go_pprof(prof, "-raw"), re.M))
    assert names >= ODD_THREADS
    document = json.loads(prof("export", "-f", "speedscope").stdout)
    assert {p["name"].rsplit("-", 1)[0] for p in document["profiles"]} >= ODD_THREADS
    total, *threads = (fold_speedscope(document, p) for p in document["profiles"])
    assert sum(threads, Counter()) == total
    assert "#a;b\nc" in {row["thread"] for row in rows_of(prof)}

    # No reader may take a line for a comment, or a name for two frames.
    prof("export", "-f", "folded", "-T", "-o", "threads.folded")
    assert prof.folded("-i", "threads.folded") == prof.folded("-T")
    assert len(parse_script(prof("script", *SAMPLES_ONLY).stdout)) == prof.report()["samples"]


@pytest.mark.sanitize
def test_script_has_perfs_layout_and_dumps_the_counts(prof, compiled):
    prof("record", "-e", "task-clock,page-faults", compiled("odd_names.c", "-O1", "-pthread"))
    report = prof.report()
    samples = parse_script(prof("script", "-F", "+pid", "--ns", *SAMPLES_ONLY).stdout)
    assert [sample.time for sample in samples] == sorted(
        row["time"] for row in rows_of(prof, *SAMPLES_ONLY))
    assert Counter((sample.pid, sample.tid) for sample in samples) == {
        (t["pid"], t["tid"]): t["samples"] for t in report["threads"] if t["samples"]}
    lines = prof("script", "-G", *SAMPLES_ONLY).stdout.splitlines()
    assert len(lines) == report["samples"]
    assert all(re.search(r" \d+ task-clock: +[0-9a-f]+ .+ \(\S+\)$", line) for line in lines)

    dump = prof("script", "-D", *SAMPLES_ONLY).stdout
    assert dump.count("\nPERF_RECORD_SAMPLE: ") == report["samples"]
    assert sorted(re.findall(r"^PERF_RECORD_READ: (.*)", dump, re.M)) == sorted(
        f"{thread['pid']} {thread['tid']} {event} {count['value']}"
        for thread in report["threads"] for event, count in thread["counts"].items())
    assert "no field 'brstack'" in prof("script", "-F", "brstack", status=2).stderr


def shown_by_speedscope(browser, path):
    """Has speedscope load a file, and gives the stacks of the first profile as it saves them."""
    page = browser.open(ROOT / "node_modules/speedscope/dist/release/index.html")
    page.setInputFiles("input[type=file]", path)
    page.click("text=Sandwich")
    # Only the rows in view exist, and by self time a caller can come after any stray frame.
    page.click("th:visible:has-text('Total')")
    page.waitForSelector("td:visible:has-text('krava_g')")
    page.evaluate("void (URL.createObjectURL = blob => (window.saved = blob, '#'))")
    page.evaluate("void (HTMLAnchorElement.prototype.click = () => {})")
    page.click("text=Export")
    saved = json.loads(page.evaluate("window.saved.text()"))
    stacks = Counter()
    for profile in saved["profiles"][:1]:
        stack, last = [], 0
        for event in profile["events"]:
            stacks[tuple(stack)] += event["at"] - last
            last = event["at"]
            if event["type"] == "O":
                stack.append(saved["shared"]["frames"][event["frame"]]["name"])
            else:
                stack.pop()
    return +stacks, page.innerText("body")


def test_speedscope_shows_the_export_and_reads_the_script(prof, compiled):
    record = ["record", "-e", "task-clock", "-F", 4999, *ROOMY, "-o"]
    prof(*record, "a.data", compiled("rollup.c", "-O2", "-g"), 1000)
    prof(*record, "b.data", compiled("odd_names.c", "-O1", "-pthread"))
    inputs = ["-i", "a.data", "-i", "b.data"]
    prof("export", "-f", "speedscope", "-o", "both.json", *inputs)
    prof("script", "-i", "a.data", "-o", "script.txt")
    with Browser() as browser:
        stacks, text = shown_by_speedscope(browser, prof.folder / "both.json")
        assert stacks == fold_script(prof("script", *inputs).stdout)
        assert ODD_FUNCTION in text and "krava_g" in text
        stacks, _ = shown_by_speedscope(browser, prof.folder / "script.txt")
        assert any(stack[-3:] == ("main", "krava_g", "krava_a") for stack in stacks)
        assert not browser.problems()


def test_pprof_has_the_line_where_each_function_starts(prof, compiled):
    """Go's compiler places a call by its distance from that line."""
    prof("record", "-e", "task-clock", compiled("rollup.c", "-O2", "-g"), 600)
    lines = (WORKLOADS / "rollup.c").read_text().splitlines()
    starts = re.findall(r" (krava_g|main) \S*rollup.c:[\d:]+ s=(\d+)", go_pprof(prof, "-raw"))
    assert {name for name, _ in starts} == {"krava_g", "main"}
    assert all(int(line) and f" {name}(" in lines[int(line) - 1] and ";" not in lines[int(line) - 1]
               for name, line in starts)
