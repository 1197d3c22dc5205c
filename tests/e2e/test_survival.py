"""What is left when the recorder is killed, or cannot write."""
import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOMY, ROOT, assert_share, by_key, repeats

pytestmark = pytest.mark.sanitize
FOR_EVER = 10**15


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def child_of(recorder):
    children = Path(f"/proc/{recorder.pid}/task").glob("*/children")
    return int(next(pid for path in children for pid in path.read_text().split()))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.fixture
def spinner(compiled):
    return compiled("rollup.c", "-O2", "-g")


def start_spinning(prof, spinner, *options):
    """Returns the recorder and its target, once the recording is in place."""
    path = prof.folder / "prof.data"
    path.unlink(missing_ok=True)
    recorder = prof.start("record", *options, spinner, FOR_EVER,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(path.exists)
    return recorder, child_of(recorder)


def kill_after(prof, spinner, seconds, *options):
    recorder, target = start_spinning(prof, spinner, *options)
    try:
        wait_until(lambda: cpu_seconds(target) >= seconds)
        ran = cpu_seconds(target)
        recorder.kill()
        recorder.wait()
        wait_until(lambda: cpu_seconds(target) > ran + 0.02)  # the target runs on
    finally:
        os.kill(target, signal.SIGKILL)
    result = prof("report", "--json")
    report = json.loads(result.stdout)
    assert not report["finished"] and "unfinished" in result.stderr
    assert report["weight"] >= 0.9e9 * (ran - 1)
    if report["samples"] > 100:
        assert by_key(report["rows"], "sym")["main"]["total"] > 90


def test_a_killed_recorder_leaves_all_but_the_last_second(prof, spinner):
    kill_after(prof, spinner, 1.5)


def test_kills_at_seeded_moments(prof, spinner):
    moments = random.Random(7)
    for round in range(repeats(6, 200)):
        engine = "trace" if round % 2 else "auto"
        kill_after(prof, spinner, moments.random() ** 3 * repeats(0.5, 1.6), "--counts", engine)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file(prof, spinner, number):
    recorder, target = start_spinning(prof, spinner)
    wait_until(lambda: cpu_seconds(target) >= 0.05)
    recorder.send_signal(number)
    assert recorder.wait(60) == 128 + number
    report = prof.report()
    assert report["finished"] and report["samples"] > 0
    assert report["threads"][0]["counts"]["task-clock"]["status"] == "exact"


BUSY_SCRIPT = "i=0; while [ $i -lt 400000 ]; do i=$((i+1)); done; echo done"


def test_a_file_size_limit_keeps_what_was_written(prof):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))

    result = prof("record", "sh", "-c", BUSY_SCRIPT, status=125, preexec_fn=limit)
    assert result.stdout == "done\n" and "ulimit -f" in result.stderr
    assert not prof.report()["finished"]


def test_a_full_disk_keeps_what_was_written(root_prof):
    script = f"""mkdir small; mount -t tmpfs -o size=4k none small
        {root_prof.program} record -F 5000 -o small/x sh -c '{BUSY_SCRIPT}'; echo $?
        cp small/x ."""
    result = subprocess.run(["unshare", "-m", "sh", "-c", script], cwd=root_prof.folder,
                            env=root_prof.env, capture_output=True, text=True)
    assert result.stdout == "done\n125\n" and "No space left" in result.stderr
    assert not root_prof.report("-i", "x")["finished"]


def test_the_targets_output_is_untouched_and_a_closed_pipe_is_quiet(prof):
    expected = subprocess.check_output(["seq", "100000"], text=True)
    assert prof("record", "seq", 100000).stdout == expected
    reading, writing = os.pipe()
    os.close(reading)
    assert prof("report", stdout=writing, status=None).stderr == ""
    os.close(writing)


def test_odd_surroundings_change_nothing(either_prof, spinner):
    prof = either_prof
    (prof.folder / "dossier été").mkdir(0o777)
    (prof.folder / "dossier été").chmod(0o777)
    program = prof.folder / "dossier été" / "mon programme"
    program.write_bytes(spinner.read_bytes())
    program.chmod(0o755)
    path = "dossier été/mes données"
    odd = {"HOME": "/nonexistent", "XDG_CACHE_HOME": "", "LC_ALL": "tr_TR.UTF-8",
           "TZ": "Asia/Tokyo"}
    prof("record", "-o", path, program, 300, env=odd, preexec_fn=lambda: os.closerange(0, 3))
    report = prof.report("-i", path)
    assert report["finished"] and by_key(report["rows"], "sym")["krava_a"]["dso"] == "mon programme"
    for command in (("report", "-T", "-p", "krava_g"), ("export", "-f", "folded")):
        plain = prof(*command, "-i", path).stdout
        for env in (odd, {"HOME": "/proc", "XDG_CACHE_HOME": "", "LC_ALL": "C.UTF-8"}):
            result = prof(*command, "-i", path, env=env, preexec_fn=lambda: os.close(0))
            assert result.stdout == plain


@pytest.mark.parametrize("command", [("export", "-f", "folded"), ("flamegraph",), ("script",)],
                         ids=lambda c: c[0])
def test_an_output_never_replaces_a_recording(prof, command):
    prof("record", "true")
    before = (prof.folder / "prof.data").read_bytes()
    assert "is a recording" in prof(*command, "-o", "./prof.data", status=2).stderr
    assert (prof.folder / "prof.data").read_bytes() == before


def test_inputs_that_cannot_be_meant_are_pointed_out(prof):
    prof("record", "true")
    assert "added twice" in prof("report", "-i", "prof.data", "-i", "./prof.data").stderr
    for option in ("--symfs", "--debug-dir"):
        assert f"{option} nowhere is not a folder" in prof("report", option, "nowhere").stderr


def test_each_side_of_an_exec_from_a_thread_has_its_own_names(prof, compiled):
    first, other = (compiled("overload.c", "-O2", "-g", "-pthread", "-no-pie", f"-DSPIN={name}")
                    for name in ("spin_first", "spin_other"))
    prof("record", "-e", "task-clock", *ROOMY, first, "exec", other)
    report = prof.report("-T")
    rows = by_key(report["rows"], "sym")
    for name in ("spin_first", "spin_other"):
        assert_share(rows[name]["total"], 50, report["samples"], slack=10)
    counts = [thread["counts"]["task-clock"]["value"] for thread in report["threads"]]
    assert sum(counts) == report["totals"]["task-clock"]["value"] > 390e6


def test_damage_is_not_put_down_to_the_sampling(prof):
    whole = (ROOT / "tests" / "golden" / "recordings" / "v1.data").read_bytes()
    for at in range(len(whole) // 2, len(whole), len(whole) // 20):
        flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
        (prof.folder / "prof.data").write_bytes(flipped)
        result = prof("report")
        text = " ".join((result.stdout + result.stderr).split())
        assert "damaged)" in text and prof.report()["damaged"]
        assert not any(words in text for words in ("none lost", "to lose fewer", "do not cover"))
