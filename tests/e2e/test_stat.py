"""prof stat, list and doctor, and events that need no PMU."""
import csv
import json
import shutil
import subprocess

import pytest
from harness import by_key, symbol_address

pytestmark = pytest.mark.sanitize


@pytest.fixture
def stores(compiled):
    program = compiled("stores.c", "-O1", "-no-pie", "-pthread")
    return program, f"mem:{symbol_address(program, 'watched'):#x}/8:w:u"


def printed_counts(result):
    return dict(tuple(map(int, line.split())) for line in result.stdout.splitlines())


def test_threads_and_processes_add_up_to_the_total(either_prof, stores):
    program, event = stores
    result = either_prof("stat", "--json", "-e", f"{{{event},faults}}", program, 64)
    stat, expected = json.loads(result.stderr), printed_counts(result)
    assert {t["tid"]: t["counts"][event]["value"] for t in stat["threads"]} == expected
    assert stat["totals"][event] == {"value": sum(expected.values()), "status": "exact"}
    assert len(stat["processes"]) == 10
    for process in stat["processes"]:
        own = [expected[t["tid"]] for t in stat["threads"] if t["pid"] == process["pid"]]
        assert (process["threads"], process["counts"][event]["value"]) == (len(own), sum(own))
    assert not list(either_prof.folder.iterdir())


def test_long_tables_group_the_rest(prof, stores):
    program, event = stores
    result = prof("stat", "-e", event, program, 32)
    threads = len(printed_counts(result))
    assert f"stores ({threads - 20} more)" in result.stderr and "-T shows" in result.stderr
    assert len(result.stderr.splitlines()) < 50
    everything = prof("stat", "-T", "-e", event, program, 32).stderr
    assert len(everything.splitlines()) > threads and "more" not in everything


def test_repeats_give_mean_and_spread(prof, stores):
    program, event = stores
    result = prof("stat", "-r", 3, "--json", "-e", event + ",task-clock", program, 16)
    stat = json.loads(result.stderr)
    total = sum(int(line.split()[1]) for line in result.stdout.splitlines()) // 3
    assert stat["runs"] == 3
    assert stat["totals"][event] == {"value": total, "status": "exact", "stddev": 0,
                                     "min": total, "max": total}
    clock = stat["totals"]["task-clock"]
    assert clock["min"] <= clock["value"] <= clock["max"] and clock["stddev"] > 0
    assert stat["threads"][0]["counts"][event]["min"] == 1000


def test_every_run_starts_as_it_would_alone(prof):
    command = ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"]
    assert prof("stat", "-r", 3, *command).stdout == 3 * subprocess.check_output(command, text=True)


def test_a_killed_run_ends_the_series_and_is_left_out(prof):
    script = "echo >>runs; [ $(wc -l <runs) -lt 3 ] || kill -KILL $$"
    stat = json.loads(prof("stat", "-r", 9, "--json", "sh", "-c", script, status=137).stderr)
    assert stat["runs"] == 2 and "run 3 of 9 was cut short, and is left out" in stat["notes"]


@pytest.mark.parametrize("name", ["=1+1", "@a,b", '-"x"', "+a\nb"])
def test_separated_values_start_no_formula(prof, name):
    shutil.copy("/bin/true", prof.folder / name)
    lines = prof("stat", "-x,", "-e", "faults,cpu_none/event=1/", f"./{name}").stderr.splitlines()
    rows = list(csv.DictReader(lines))
    assert [row["row"] for row in rows] == ["total", "total", "thread", "thread"]
    assert int(rows[0]["value"]) == int(rows[2]["value"]) > 0
    assert (rows[1]["value"], rows[1]["status"]) == ("", "unavailable")
    assert name[:2] in rows[2]["name"]
    assert not any(value.startswith(tuple("=+-@")) for row in rows for value in row.values())


def test_the_output_file_survives_a_failed_start(prof):
    out = prof.folder / "counts"
    out.write_text("earlier")
    prof("stat", "-o", out, "./absent", status=127)
    assert out.read_text() == "earlier" and list(prof.folder.iterdir()) == [out]
    result = prof("stat", "-q", "-o", out, "sh", "-c", "echo hello; exit 3", status=3)
    assert (result.stdout, result.stderr) == ("hello\n", "")
    assert "task-clock" in out.read_text() and out.with_suffix(".old").read_text() == "earlier"


def test_what_cannot_count_is_unavailable_and_never_zero(prof):
    events = ["cs:u", "software/config=3/u", "mem:0x1001/8:w", "cpu_none/event=1/"]
    stat = json.loads(prof("stat", "--json", "-e", ",".join(events), "sleep", 0.01).stderr)
    for event in events:
        assert stat["totals"][event] == {"value": None, "status": "unavailable"}
        assert any(event in note.split(" unavailable: ")[0] for note in stat["notes"])


def test_the_sampler_gives_up_its_breakpoint_slot(prof, stores):
    program, event = stores
    slots = int(by_key(json.loads(prof("doctor", "--json").stdout), "topic")["breakpoints"]
                ["text"].split()[0])
    others = "".join(f",mem:{0x1000 + 8 * i:#x}/8:w:u" for i in range(slots - 1))
    result = prof("record", "-e", event + others, program, 16)
    assert f"task-clock is sampled instead of {event}" in result.stderr
    report = prof.report()
    assert report["event"] == "task-clock"
    assert report["totals"][event]["value"] == sum(printed_counts(result).values())


def test_several_events_are_sampled_into_one_file(prof, stores):
    program, _ = stores
    event = f"mem:{symbol_address(program, 'watched'):#x}/8:w/period=1/u"
    result = prof("record", "--call-graph", "none", "-e", f"task-clock,{event}", program, 16)
    report = prof.report("-e", event)
    assert report["samples"] + report["lost"] == sum(printed_counts(result).values())
    assert prof.report()["event"] == "task-clock"


def test_the_report_says_what_short_threads_hide(prof, compiled):
    prof("record", "-c", 50000000, "-e", "task-clock", compiled("fleeting.c", "-O1", "-pthread"))
    coverage = prof.report()["coverage"]
    assert coverage["uncovered"] > 50
    assert coverage["causes"]["short_threads"] > 0.9 * coverage["uncovered"]
    assert "in threads too short to sample" in prof("report").stdout


def test_listed_events_count(either_prof):
    names = [event["name"] for event in json.loads(either_prof("list", "--json", "sw").stdout)]
    assert {"task-clock", "page-faults"} <= set(names)
    totals = json.loads(either_prof("stat", "--json", "-e", ",".join(names), "true").stderr)
    assert {totals["totals"][name]["status"] for name in names} == {"exact"}
    assert "minor-faults" in either_prof("list", "FAULT").stdout
    assert "no event" in either_prof("list", "zzzz", status=1).stderr


def test_doctor_names_a_seccomp_filter(prof, compiled):
    result = subprocess.run([compiled("forbid.c"), prof.program, "doctor"], capture_output=True,
                            text=True)
    assert result.returncode == 1 and "--cap-add PERFMON" in result.stdout
