"""--critical-path, on programs whose cause of slowness is known."""
import os
import subprocess

import pytest
from flames import browser_fixture, running_browser_fixture  # noqa: F401
from flames import draw, drawn_frames, frame_named, settle, show, texts
from harness import by_key, required
from scaling import FLAGS, MS, first_screen, shares
from scaling import lock_holder_fixture, stages_fixture  # noqa: F401


def test_a_busy_thread_is_not_taken_for_the_waker_of_a_timeout(ordinary_prof):
    script = """if 1:
        import hashlib, threading
        work = ("sha1", b"", b"", 10**9)
        threading.Thread(target=hashlib.pbkdf2_hmac, args=work, daemon=True).start()
        threading.Event().wait(0.4)
        sum(range(10_000_000))"""
    ordinary_prof("record", "--off-cpu", "/usr/bin/python3", "-c", script)
    report = ordinary_prof.report("--critical-path", "-s", "tid")
    assert report["rows"][0]["tid"] == report["critical_path"]["last_tid"]
    assert report["rows"][0]["self"] > 90 and report["critical_path"]["unknown"] > 10
    assert any("Event.wait" in stack for stack in ordinary_prof.folded("-e", "off-cpu"))


@pytest.mark.parametrize("wait, timeout", [
    ("select.select([0], [], [], {})", None), ("polled.poll({})", None), ("polled.poll({})", 9000)])
def test_a_poll_of_a_pipe_leads_to_the_writer(ordinary_prof, wait, timeout):
    """Unless a timer could have ended it; then there is no guess, and none is claimed."""
    reader = ("import select; polled = select.poll(); polled.register(0); " +
              wait.format(timeout) + "; sum(range(3_000_000))")
    ordinary_prof("record", "--off-cpu", "sh", "-c",
                  "awk 'BEGIN { for (i = 0; i < 2e7; i++); print }' | /usr/bin/python3 -c \"$0\"",
                  reader)
    report = ordinary_prof.report("--critical-path", "-s", "comm")
    assert report["rows"][0]["comm"] == ("python3" if timeout else "awk")
    assert (report["critical_path"]["guessed"] > 30) == (timeout is None)


@pytest.mark.parametrize("otherwise", ["sleeps", "works"])
def test_a_moments_holder_of_a_lock_does_not_get_the_path(root_prof, compiled, otherwise):
    root_prof("record", "--off-cpu", compiled("heartbeat.c", *FLAGS), otherwise)
    path = shares(root_prof, "--critical-path")
    assert path["compute"] > 90 and path["beat"] < 5


def test_a_holders_work_outside_the_lock_is_not_on_the_path(root_prof, compiled):
    root_prof("record", "--off-cpu", compiled("shared_lock.c", *FLAGS))
    path = shares(root_prof, "--critical-path")
    assert path["needed"] > 60 and path["aside"] < 20


def test_a_starved_thread_is_not_on_the_path(either_prof, compiled):
    either_prof("record", "--off-cpu", compiled("starved.c", *FLAGS))
    path = shares(either_prof, "--critical-path")
    assert path["inside"] > 60 and path["own"] < 30


def test_a_long_hold_does_not_bring_the_holders_other_work(root_prof, compiled):
    root_prof("record", "--off-cpu", compiled("starved.c", *FLAGS), "often")
    path = shares(root_prof, "--critical-path")
    assert path["inside"] > 35 and path["own"] > 35 and path["outside"] < 10


def test_a_loops_timer_does_not_take_the_path_from_its_worker(root_prof, compiled):
    root_prof("record", "--off-cpu", compiled("event_loop.c", *FLAGS))
    path = shares(root_prof, "--critical-path")
    assert path["job"] > 75 and path["tick"] < 15


@pytest.mark.parametrize("rounds, each_us", [(150, 2000), (1500, 200)])
def test_a_request_and_its_reply_on_one_cpu_are_work(root_prof, compiled, rounds, each_us):
    root_prof("record", "--off-cpu", compiled("request_reply.c", *FLAGS), rounds, each_us)
    path = shares(root_prof, "--critical-path")
    assert min(path["asks"], path["answers"]) > 30


def test_a_childs_sleep_is_not_left_for_the_next_childs_start(root_prof):
    root_prof("record", "--off-cpu", "/usr/bin/python3", "-c",
              "from subprocess import run; run(['sleep', '0.5']); run(['true'])")
    report = root_prof.report("--critical-path", "-s", "comm")
    assert report["critical_path"]["unknown"] < 1 and report["rows"][0]["comm"] == "sleep"


def test_joining_a_background_thread_does_not_give_it_the_path(root_prof, compiled):
    root_prof("record", "--off-cpu", compiled("background.c", *FLAGS))
    assert shares(root_prof, "--critical-path")["needed"] > 80


@pytest.mark.parametrize("items, fast, slow", [(60, 1000, 8000), (8000, 5, 60)])
def test_the_slow_stage_is_the_critical_path(root_prof, stages, items, fast, slow):
    # With a CPU to itself, the slow stage may wait too seldom for its waits to be summed.
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0))) if items > 4000 else ()
    root_prof("record", "--off-cpu", *one_cpu, stages, items, fast, slow, fast)
    path = shares(root_prof, "--critical-path")
    assert path["parse"] + path["store"] < 0.3 * path["transform"] and path["tick"] < 1
    report = root_prof.report("--critical-path", "-s", "comm")
    share = by_key(report["rows"], "comm")["transformer"]["self"]
    if one_cpu:  # all running delays the end there, and so do switches and other programs
        table = root_prof.report("-T")
        running = by_key(table["threads"], "name")["transformer"]["counts"]["running"]["value"]
        assert max(100 * running / report["weight"] - 5, 50) < share
        assert share < 100 * running / table["totals"]["running"]["value"] + 8
    else:
        assert share > 75
    assert (report["critical_path"]["estimated"] > 0) == (items > 4000)
    assert abs(report["weight"] / report["critical_path"]["length"] - 1) < 0.01


def test_an_ordinary_user_finds_the_slow_stage(ordinary_prof, stages):
    ordinary_prof("record", "--off-cpu", stages, 40, 1000, 8000, 1000)
    rows = ordinary_prof.report("--critical-path", "-s", "comm")["rows"]
    assert rows[0]["comm"] == "transformer" and rows[0]["self"] > 75


def test_the_slow_command_of_a_shell_pipeline(either_prof):
    either_prof("record", "--off-cpu", "sh", "-c", "head -c 8M /dev/urandom | gzip | wc -c")
    rows = either_prof.report("--critical-path", "-s", "comm")["rows"]
    assert rows[0]["comm"] == "gzip" and rows[0]["self"] > 60


@pytest.mark.full
def test_halving_the_slow_stage_saves_what_the_path_predicts(either_prof, stages):
    before = int(either_prof("record", "--off-cpu", stages, 100, 1000, 10000, 1000).stdout)
    rows = by_key(either_prof.report("--critical-path", "-s", "comm")["rows"], "comm")
    after = int(either_prof("record", "--off-cpu", stages, 100, 1000, 5000, 1000).stdout)
    assert abs(100 * (1 - after / before) - rows["transformer"]["self"] / 2) < 8


def write_makefile(prof, stages, costs):
    rules = "".join(f"{name}:\n\t@{stages} 1 {ms}000 0 0 >/dev/null # {name}\n"
                    for name, ms in costs.items())
    (prof.folder / "Makefile").write_text(f"all: {' '.join(costs)}\n{rules}")


@pytest.mark.full
def test_halving_the_slow_file_saves_what_the_path_predicts(either_prof, stages):
    reports = []
    for slow in 1200, 600:
        write_makefile(either_prof, stages, {"a.c": 100, "b.c": 100, "slow.c": slow, "d.c": 100})
        either_prof("record", "--off-cpu", required("make"), "-j2")
        reports.append(either_prof.report("--critical-path", "-s", "pid"))
    before, after = (report["critical_path"]["length"] for report in reports)
    assert abs(100 * (1 - after / before) - reports[0]["rows"][0]["self"] / 2) < 8


def test_a_build_names_its_slow_file(either_prof, stages):
    prof = either_prof
    costs = {"a.c": 40, "b.c": 40, "slow.c": 500, "d.c": 40, "e.c": 40}
    write_makefile(prof, stages, costs)
    prof("record", "--off-cpu", required("make"), "-j2", env={"SECRET": "hunter2"})
    report = prof.report("--processes")
    processes = by_key(report["processes"], "pid")
    slowest = report["processes"][0]
    assert slowest["command"] == f"{stages} 1 500000 0 0"
    assert slowest["end"] - slowest["start"] > slowest["counts"]["task-clock"]["value"] > 500 * MS
    assert processes[slowest["ppid"]]["command"].endswith("# slow.c")
    assert processes[processes[slowest["ppid"]]["ppid"]]["command"].endswith("make -j2")
    assert by_key(report["commands"], "name")["stages"]["processes"] == len(costs)
    for rows in report["processes"], report["commands"]:
        assert sum(row["counts"]["task-clock"]["value"] for row in rows) == (
            report["totals"]["task-clock"]["value"])
    assert "500000" in first_screen(prof, "--processes")
    assert "500000" in first_screen(prof, "--critical-path")
    on_path = prof.report("--critical-path", "-s", "pid")["rows"][0]
    assert on_path["pid"] == slowest["pid"] and on_path["self"] > 70

    assert "hunter2" not in prof("report", "--processes", "--json").stdout
    draw(prof, "page.html")
    for text in (prof("export", "-f", "trace").stdout, prof("export", "-f", "rows").stdout,
                 prof("report", "--json").stdout, (prof.folder / "page.html").read_text()):
        assert "500000 0 0" not in text
    assert "500000 0 0" in prof("export", "-f", "trace", "--show-arguments").stdout


def test_the_viewer_shows_the_path_and_the_waker(root_prof, lock_holder, browser):
    root_prof("record", "--off-cpu", lock_holder)
    page = show(browser, draw(root_prof, "page.html"))
    assert texts(page, "#weighting button") == ["CPU time", "Elapsed time", "Critical path"]
    assert texts(page, "#parallelism p")[0].startswith("Parallelism")
    lanes = [name.rstrip("0123456789") for name in texts(page, ".lanes button")]
    strokes = page.evaluate("[...document.querySelectorAll('.track .path')]"
                            ".map((path) => path.getBBox().width)")
    assert strokes[lanes.index("writer")] > 0
    track = f".lanes > div:nth-child({lanes.index('lock_holder') + 1}) .track"
    told = set()
    for x in 400, 417:  # one of them may fall between two waits
        page.click(track, position={"x": x, "y": 10})
        told.add(texts(page, "#wait")[0])
    assert any("lookup waited" in text and "writer" in text and "compact" in text for text in told)

    page.click("#clear")
    page.click("#weighting button:last-child")
    page.waitForSelector("#weighting button:last-child[aria-pressed=true]")
    settle(page)
    assert "critical-path" in texts(page, "#heading")[0]
    frames = drawn_frames(page)
    assert frame_named(frames, "compact").width > 0.9 * frame_named(frames, "all").width


def test_the_path_of_a_later_file_leaves_the_waiting_parent(root_prof):
    root_prof("record", "--off-cpu", "--rotate", "200ms", "-o", "part", "sh", "-c",
              "sleep 0.5; timeout 0.9 cksum /dev/zero; true")
    report = root_prof.report("--critical-path", "-s", "comm", "-i",
                              sorted(root_prof.folder.glob("part.*Z"))[4])
    assert report["rows"][0]["comm"] == "cksum"


@pytest.mark.sanitize
def test_a_wait_on_a_pipe_goes_on_in_the_next_file(ordinary_prof):
    ordinary_prof("record", "--off-cpu", "--rotate", "200ms", "-o", "part", "sh", "-c",
                  "sleep 0.7 | cat")
    stacks = ordinary_prof.folded("-e", "off-cpu", "--comm", "cat", "-i",
                                  sorted(ordinary_prof.folder.glob("part.*Z"))[1])
    # From 2.41, glibc's read() makes the call through two helpers.
    frames = [frame for frame in max(stacks, key=stacks.get) if "syscall_cancel" not in frame]
    assert frames[-2:] == ["read", "[pipe]"]


def test_jobs_that_keep_the_path_from_a_cpu_are_on_it(root_prof):
    (root_prof.folder / "jobs.c").write_text("""#include <sys/wait.h>
        #include <time.h>
        #include <unistd.h>
        #define SPIN(ms) while (clock() < ms * 1000) for (volatile int i = 0; i < 50000; i++) {}
        void other(void) { SPIN(100) }
        void longest(void) { SPIN(200) }
        int main() {
            for (int i = 0; i < 3; i++) if (!fork()) { i ? other() : longest(); return 0; }
            while (wait(0) > 0) {}
        }""")
    subprocess.run(["cc", "jobs.c", "-o", "jobs"], cwd=root_prof.folder, check=True)
    root_prof("record", "--off-cpu", "taskset", "-c", min(os.sched_getaffinity(0)), "./jobs")
    on_path = shares(root_prof, "--critical-path", "--ignore", "[preempted]")
    assert 40 < on_path["other"] < 60 and 40 < on_path["longest"] < 60


def test_work_that_never_ends_is_not_on_the_path_although_it_takes_the_cpu(root_prof):
    script = "yes >/dev/null & i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done; kill $!; wait"
    root_prof("record", "--off-cpu", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
              script)
    rows = by_key(root_prof.report("--critical-path", "-s", "comm")["rows"], "comm")
    assert rows["sh"]["self"] > 90
    assert "waits for a CPU" in root_prof("report", "--critical-path").stdout


def test_rivals_take_only_the_delays_that_they_caused(root_prof):
    """First a program outside the recording has the CPU, and then one inside it."""
    cpu = str(min(os.sched_getaffinity(0)))
    count = "i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done"
    outsider = ["taskset", "-c", cpu, "timeout", "0.4", "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(outsider):
        root_prof("record", "--off-cpu", "taskset", "-c", cpu, "sh", "-c",
                  f"{count}; {count}; ({count}) & {count}; {count}; wait")
    early = root_prof.report("--critical-path", "--time", "0.05,0.3")
    assert early["weight"] == pytest.approx(250 * MS, rel=0.05)
