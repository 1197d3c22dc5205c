"""Where a recording goes: files that others want too, pipes, and links."""
import fcntl
import json
import os
import resource
import subprocess

import pytest
from harness import NOBODY, repeats
from test_survival import start_spinning, wait_until

pytestmark = pytest.mark.sanitize


def test_a_second_recorder_does_not_touch_the_firsts_file(prof, compiled):
    recorder, _ = start_spinning(prof, compiled("rollup.c", "-O2", "-g"))
    try:
        assert "another prof" in prof("record", "true", status=125).stderr
    finally:
        recorder.terminate()
        recorder.wait(60)
    assert prof.report()["threads"][0]["name"] == "rollup"


def test_of_recorders_that_start_together_one_runs(prof):
    for _ in range(repeats(5, 100)):
        reading, writing = os.pipe()
        recorders = [prof.start("record", "-q", "cat", stdin=reading) for _ in range(3)]
        try:
            wait_until(lambda: sum(recorder.poll() is None for recorder in recorders) == 1)
        finally:
            os.close(reading)
            os.close(writing)
        messages = [recorder.communicate()[1] for recorder in recorders]
        assert sorted(recorder.returncode for recorder in recorders) == [0, 125, 125]
        assert sum("another prof" in message for message in messages) == 2
        assert prof.report()["finished"]
        assert {path.name for path in prof.folder.iterdir()} <= {"prof.data", "prof.data.old"}


def test_a_recording_that_is_removed_meanwhile_is_saved(prof):
    script = "until [ -e prof.data ]; do sleep 0.01; done; rm prof.data"
    message = prof("record", "-q", "sh", "-c", script, status=125).stderr
    saved, = prof.folder.iterdir()
    assert f"saved as {saved.name}" in message and prof.report("-i", saved)["finished"]

    message = prof("record", "sh", "-c", script.replace("rm prof.data", "mv prof.data kept")).stderr
    assert "was renamed" in message and "next:" not in message
    assert prof.report("-i", "kept")["finished"]


def test_a_recording_that_is_emptied_meanwhile_is_not_called_written(prof):
    with prof.start("record", "-q", "--control", "fd:0,1", "sleep", 60,
                    stdin=subprocess.PIPE) as recorder:
        print("ping", file=recorder.stdin, flush=True)
        recorder.stdout.readline()
        os.truncate(prof.folder / "prof.data", 0)
        assert "emptied or overwrote" in recorder.communicate("stop\n")[1]
    assert recorder.returncode == 125


def test_a_command_is_not_run_where_nothing_can_be_kept(root_prof, ordinary_prof):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    root_prof.env["TMPDIR"] = "/nonexistent"  # or ThreadSanitizer writes there as it starts
    root_prof.folder.chmod(0o1777)
    root_prof("record", "true")
    assert "belongs to user 0" in ordinary_prof("record", "touch", "ran", status=125).stderr
    for options in (), ("--rotate", "1s"):
        assert "ulimit -f" in root_prof("record", *options, "touch", "ran", status=125,
                                        preexec_fn=no_room).stderr
    (root_prof.folder / "prof.data.old").mkdir()
    assert "Is a directory" in root_prof("record", "touch", "ran", status=125).stderr
    (root_prof.folder / "prof.data.old").rmdir()
    assert [path.name for path in root_prof.folder.iterdir()] == ["prof.data"]
    assert "too large" in root_prof("script", "-D", "-o", "x", status=1, preexec_fn=no_room).stderr


@pytest.fixture
def full_pipe():
    """Its two ends, and how much it holds."""
    reading, writing = os.pipe()
    size = os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield reader, writer, size


def start_on_stalled_pipe(prof, writer):
    """Returns once the target has ended. Traced, it cannot start a child while prof is stuck."""
    recorder = prof.start("record", "--counts", "trace", "-o", "-", "sh", "-c",
                          "sleep 0.6; /bin/true; /bin/true", stdout=writer)
    writer.close()
    assert any("waiting for the reader" in line for line in recorder.stderr)
    return recorder


def test_a_stalled_reader_holds_up_nothing_and_misses_nothing(prof, full_pipe):
    reader, writer, size = full_pipe
    with start_on_stalled_pipe(prof, writer) as recorder:
        (prof.folder / "taken").write_bytes(reader.read()[size:])
        recorder.stderr.read()
    report = prof.report("-i", "taken")
    assert recorder.returncode == 0 and report["finished"] and len(report["threads"]) >= 3


def test_notes_wait_for_their_reader_and_the_target_does_not(prof, full_pipe):
    reader, writer, _ = full_pipe
    with prof.start("record", "--counts", "trace", "-m", 4, "sh", "-c",
                    "sleep 0.3; /bin/true; touch done", stderr=writer) as recorder:
        writer.close()
        try:
            wait_until((prof.folder / "done").exists)
        finally:
            messages = reader.read()
    assert recorder.returncode == 0 and b"a larger -m" in messages


def test_a_signal_ends_the_wait_for_a_reader(prof, full_pipe):
    with start_on_stalled_pipe(prof, full_pipe[1]) as recorder:
        recorder.terminate()
        assert "has not taken the last" in recorder.stderr.read()
    assert recorder.returncode == 125


def test_a_second_recorder_stays_out_of_the_firsts_fifo(prof):
    os.mkfifo(prof.folder / "fifo")
    with prof.start("record", "-o", "fifo", "cat", stdin=subprocess.PIPE) as first:
        with open(prof.folder / "fifo", "rb") as reader:
            start = reader.read(1)
            assert "another prof" in prof("record", "-o", "fifo", "true", status=125).stderr
            first.stdin.close()
            (prof.folder / "taken").write_bytes(start + reader.read())
    assert prof.report("-i", "taken")["finished"]


@pytest.mark.parametrize("standard", ["-", "/dev/stdout"])
def test_the_output_may_be_a_stream(prof, standard):
    prof("record", "-o", "/dev/null", "true")
    piped = prof("record", "-o", standard, "echo", "hello", text=False)
    assert b"hello\n" in piped.stderr
    assert json.loads(prof("report", "--json", "-i", "-", input=piped.stdout, text=False).stdout)[
        "finished"]

    os.mkfifo(prof.folder / "fifo")
    with prof.start("record", "-o", "fifo", "true") as recorder:
        assert prof.report("-i", "fifo")["finished"]
        assert recorder.wait(60) == 0
    assert [path.name for path in prof.folder.iterdir()] == ["fifo"]


def test_the_users_own_link_is_followed(prof):
    (prof.folder / "link").symlink_to("real")
    prof("record", "-o", "link", "true")
    assert (prof.folder / "link").is_symlink() and prof.report("-i", "real")["finished"]


@pytest.mark.parametrize("command", [("record", "true"), ("export", "-f", "folded"),
                                     ("flamegraph",), ("stat", "true")], ids=lambda c: c[0])
@pytest.mark.parametrize("leads_to, output", [("safe/precious", "link"), ("safe", "link/precious")])
def test_root_does_not_follow_a_planted_link(root_prof, command, leads_to, output):
    folder = root_prof.folder
    root_prof("record", "true")
    (folder / "safe").mkdir()
    (folder / "safe" / "precious").write_text("precious")
    (folder / "link").symlink_to(leads_to)
    os.lchown(folder / "link", NOBODY, NOBODY)
    result = root_prof(command[0], "-o", output, *command[1:], status=None)
    assert result.returncode != 0 and "symbolic link" in result.stderr
    assert [path.read_text() for path in (folder / "safe").iterdir()] == ["precious"]
