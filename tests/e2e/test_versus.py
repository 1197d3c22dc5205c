"""prof stat --vs."""
import csv
import json
import subprocess

import pytest
from harness import repeats

pytestmark = pytest.mark.sanitize


def compare(prof, old, *new, options=(), **more):
    return json.loads(prof("stat", "--json", *options, "--vs", old, "--", *new, **more).stderr)


def test_a_known_change_and_its_reverse(prof):
    small, large = (f"dd if=/dev/zero of=/dev/null bs={size}k count=1 status=none"
                    for size in (4, 1024))
    for old, new, verdict, sign in (small, large, "grew", 1), (large, small, "shrank", -1):
        result = compare(prof, old, *new.split(), options=("-r", 6, "-e", "faults,task-clock"))
        assert (result["old_command"], result["command"], result["runs"]) == (old, new, 6)
        assert list(result["comparison"]) == ["faults", "task-clock", "elapsed"]
        row = result["comparison"]["faults"]
        assert row["verdict"] == verdict and row["margin"] < sign * row["change"]
        assert row["change"] == pytest.approx(row["new"] - row["old"], abs=0.01)
        assert row["percent"] == pytest.approx(100 * row["change"] / row["old"], abs=0.01)


def test_each_opens_half_of_the_rounds_in_random_order(prof):
    orders = set()
    for _ in range(2):
        order = prof("stat", "-r", 24, "--vs", "printf a", "--", "printf", "b").stdout
        rounds = [order[at:at + 2] for at in range(0, len(order), 2)]
        assert (rounds.count("ab"), rounds.count("ba"), len(rounds)) == (12, 12, 24)
        orders.add(order)
    assert len(orders) == 2


@pytest.mark.parametrize("old, new", [
    ("true 'a b' \"$HOME\" *", ["true"]),
    ("/bin/true >/dev/null", ["/bin/true"]),
    ("A=1 /bin/true", ["/bin/true # and a comment"]),
    ("true; /bin/true", ["sh", "-c", "true; /bin/true"]),
])
def test_no_shell_counts_for_one_side_alone(prof, old, new):
    row = compare(prof, old, *new, options=("-e", "faults"))["comparison"]["faults"]
    assert abs(row["percent"]) < 10  # a shell doubles them


def test_a_command_against_itself_is_noise(prof):
    trials = repeats(20, 400)
    wrong = sum(any(row["verdict"] != "noise" for row in
                    compare(prof, "true", "true", options=("-r", 6))["comparison"].values())
                for _ in range(trials))
    assert wrong <= repeats(6, 38)  # at 5%, once in 10,000 times


def test_every_run_reads_all_of_a_file_and_a_pipe_is_refused(prof, folder):
    (folder / "input").write_text("x")
    with (folder / "input").open() as file:
        assert prof("stat", "-r", 3, "--vs", "cat", "cat", stdin=file).stdout == "x" * 6
        file.seek(0)
        assert prof("stat", "-r", 3, "cat", stdin=file).stdout == "x" * 3
    with subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE) as writer:
        assert "< FILE" in prof("stat", "-r", 3, "head", "-c", 65536, stdin=writer.stdout,
                                status=None).stderr
    with subprocess.Popen(["cat", folder / "input"], stdout=subprocess.PIPE) as writer:
        writer.wait()
        assert "< FILE" in prof("stat", "--vs", "cat", "cat", stdin=writer.stdout,
                                status=None).stderr


def test_text_and_separated_values(prof):
    lines = prof("stat", "-r", 2, "--vs", "true old", "true", "new").stderr.splitlines()
    assert {"Old: true old", "New: true new"} <= set(lines)
    assert any(line.startswith("elapsed") and "±" in line and len(line) <= 80 for line in lines)
    text = prof("stat", "-r", 2, "-x,", "-e", "faults", "--vs", "env true", "true").stderr
    rows = list(csv.DictReader(text.splitlines()))
    assert [(row["event"], row["unit"]) for row in rows] == [("faults", ""), ("elapsed", "ns")]
    assert all(float(row["old"]) > 0 and float(row["margin"]) > 0 for row in rows)
    assert float(rows[0]["change"]) < 0


def test_failures_are_told_with_their_side(prof):
    result = compare(prof, "false", "true", options=("-r", 2), status=1)
    assert "2 of 2 runs of the old command failed; run 1 ended with status 1" in result["notes"]
    dies = "test -e ran && kill $$; touch ran"
    result = compare(prof, "true", "sh", "-c", dies, status=143)
    assert result["runs"] == 1 and any("run 2 of the new" in note for note in result["notes"])
    assert {(row["verdict"], row["margin"]) for row in result["comparison"].values()} == {
        ("untested", None)}
    assert "no-such-program" in prof("stat", "--vs", "no-such-program", "true", status=127).stderr


@pytest.mark.parametrize("words, message", [
    (["--vs", "true"], "second command"),
    (["--vs", " ", "true"], "empty"),
    (["--vs", "echo 'a", "true"], "not closed"),
    (["--vs", "true", "-r", "1", "true"], "-r 5"),
    (["--vs", "true", "-I", "100", "true"], "Leave out -I"),
])
def test_wrong_usage(prof, words, message):
    result = prof("stat", *words, status=None)
    assert result.returncode and message in result.stderr


def test_runs_that_were_ended_early_are_told(prof):
    result = compare(prof, "true", "sleep", "9", options=("-r", 2, "--duration", "300ms"))
    assert [note.split(",")[0] for note in result["notes"] if "--duration" in note] == [
        "--duration ended the new command"]
