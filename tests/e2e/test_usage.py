"""Mistakes, and what the target sees of prof."""
import os
import signal
import subprocess

import pytest

pytestmark = pytest.mark.sanitize


@pytest.fixture
def earlier(prof):
    """An earlier recording, which must stay the only file and as it was."""
    prof("record", "true")
    path = prof.folder / "prof.data"
    before = path.read_bytes()
    yield
    assert path.read_bytes() == before
    assert list(prof.folder.iterdir()) == [path]


@pytest.mark.parametrize("arguments, status, words", [
    (("record", "./absent"), 127, ["./absent", "PATH"]),
    (("record", "/etc/passwd"), 126, ["/etc/passwd", "chmod"]),
    (("record",), 2, ["no command", "prof record ./program"]),
    (("record", "-e", "cylces", "true"), 2, ["cylces", "nearest", "cycles"]),
    (("record", "--call-graph", "lbr", "true"), 2, ["lbr", "dwarf"]),
    (("record", "-F", "fast", "true"), 2, ["-F", "fast"]),
    (("record", "-o", "absent/x", "true"), 125, ["absent/x", "-o"]),
    (("report", "-i", "absent"), 1, ["absent", "prof record"]),
    (("report", "-i", "/bin/true"), 1, ["not a recording", "prof record"]),
    (("report", "--parnet", "x"), 2, ["--parnet", "--parent"]),
    (("reprot",), 2, ["reprot", "prof report"]),
])
def test_a_mistake_gets_one_message_with_the_remedy(prof, earlier, arguments, status, words):
    result = prof(*arguments, status=status)
    assert result.stdout == "" and result.stderr.count("prof: ") == 1
    assert all(word in result.stderr for word in words), result.stderr


def test_forbidden_perf_event_open_is_explained(prof, earlier, compiled):
    result = subprocess.run([compiled("forbid.c"), prof.program, "record", "true"],
                            cwd=prof.folder, capture_output=True, text=True)
    assert result.returncode == 125 and result.stderr.count("prof: ") == 1
    assert "seccomp" in result.stderr and "--cap-add" in result.stderr


@pytest.mark.parametrize("script, status", [
    ("exit 3", 3), ("kill -ABRT $$", 128 + signal.SIGABRT), ("kill -KILL $$", 128 + signal.SIGKILL),
])
def test_the_targets_status_is_passed_on(prof, script, status):
    prof("record", "sh", "-c", script, status=status)
    assert prof.report()["finished"]


def test_the_target_starts_as_it_would_alone(prof):
    for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
                    ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        alone = subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)
        alone = [line for line in alone.splitlines() if "core file" not in line]  # ASan sets that
        under = prof("record", *command).stdout.splitlines()
        assert [line for line in under if "core file" not in line] == alone


def test_an_earlier_recording_is_kept_and_the_summary_says_what_next(prof):
    prof("record", "-o", "x.data", "true")
    before = (prof.folder / "x.data").read_bytes()
    summary = prof("record", "-o", "x.data", "true").stderr
    assert (prof.folder / "x.data.old").read_bytes() == before
    assert (prof.folder / "x.data").stat().st_mode & 0o777 == 0o600
    assert "none lost" in summary and "-i x.data" in summary
    assert prof("record", "-q", "true").stderr == ""


def test_every_command_has_help_with_an_example(prof):
    listing = prof("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert "record" in commands
    for command in commands:
        assert f"prof {command}" in prof(command, "--help").stdout.split("Example")[1]


def test_notes_come_before_the_target_can_print(prof):
    """On one CPU, the target often runs first. Its line must still come out in one piece."""
    one_cpu = {min(os.sched_getaffinity(0))}
    for _ in range(20):
        printed = prof("record", "-m", 4, "sh", "-c", "printf half >&2; sleep 0.02; echo way >&2",
                       preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stderr
        assert printed.index("a larger -m") < printed.index("\nhalfway\n")
