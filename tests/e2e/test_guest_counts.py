"""Hardware counts of threads and CPUs, on a kernel with READ records and on one without."""
import json

import pytest
from harness import by_key, repeats
from stores import promised

RUNS = repeats(1, 5)
EVENT = "instructions:u"
WAYS = {"counted": f"-n -e {EVENT}", "sampled": f"-e cycles,{EVENT}",
        "traced": f"--counts trace -e cycles,{EVENT}", "grouped": f"-n -e {{cycles:u,{EVENT}}}"}
CROWD = ",".join(f"{name}:{scope}" for name in ("cycles", "cpu-cycles", "instructions", "r8")
                 for scope in ("u", "k", "uk"))


@pytest.fixture(scope="module", params=["new", "old"])
def output(request, guest):
    guest.compile("three_bare.c", "-O0", name="three")
    guest.compile("lives.c", "-O1", "-pthread")
    script = "sysctl -qw kernel.perf_event_paranoid=2" + "".join(f"""
        as_user prof record -q {options} ./three
        section {way}{run}; prof report --json
    """ for way, options in WAYS.items() for run in range(RUNS))
    return guest.run(script + f"""
        prof record -q -n --counts trace -e {CROWD} ./three 2000000
        section multiplexed; prof report --json
        prof record -q -a -e cycles,{EVENT} ./three
        section all; prof report --json -s comm,sym
        section table; prof report -T
        prof record -q -a -e cycles,{EVENT} --rotate 20ms -o all ./three 3000000
        section intervals; ls all.*Z
        section rotated; prof report --json -s comm,sym -i all.*Z
        as_user prof record -q -e cycles,{EVENT} --rotate 5ms -o own ./three
        section rotated-threads; prof report --json -i own.*Z
        section refused; as_user prof record -a true || true
        section offline; prof record -C 7 true || true
        section noise
        ./three 1000000000 &
        prof record -q -C 0 --duration 50ms
        section running; prof report --json -s comm,sym
        prof record -q -p $! --duration 50ms
        section attached; prof report --json -s comm,sym
        kill $!
        section exec; as_user prof record -q -n -e {EVENT} ./lives exec 2
        section execed; prof report --json
    """, request.param)


@pytest.mark.full
@pytest.mark.parametrize("user", ["eval", "as_user"])
def test_the_old_kernel_harms_nobody_and_guesses_no_caller(guest, user):
    guest.compile("known/bystanders.c", "-O2", "-pthread")
    guest.compile("known/shared_helper.c", "-O2", "-g", "-pthread")
    ways = [f"{command} -o {user} {options}" for command in ("record", "stat")
            for options in ("", "--duration 1h", "-D 50", "--control fd:0", "--rotate 100ms")
            if (command, options[:8]) != ("stat", "--rotate")]
    script = "sysctl -qw kernel.perf_event_paranoid=2" + "".join(f"""
        {user} prof {way} ./bystanders tracer </dev/null
        {user} prof {way} ./bystanders write </dev/null
        {user} './bystanders epoll & sleep 0.1; prof {way} -p $! </dev/null; wait $!'
    """ for way in ways)
    output = guest.run(script + f"""
        {user} prof record -q -o {user} --duration 500ms ./shared_helper
        section stacks; prof export -f folded -i {user}
    """, "old")
    burning = [line.rsplit(" ", 1) for line in output["stacks"].splitlines() if ";burn" in line]
    right, wrong, total = (sum(int(weight) for stack, weight in burning if caller in stack)
                           for caller in ("busy_caller", "idle_caller", ""))
    assert right > 0.9 * total and wrong < 0.005 * total


def values(report, event):
    assert {thread["counts"][event]["status"] for thread in report["threads"]} == {"exact"}
    return [thread["counts"][event]["value"] for thread in report["threads"]]


def test_three_threads_count_the_same_every_time(output):
    extras = set()
    for name in (f"{way}{run}" for way in WAYS for run in range(RUNS)):
        report = json.loads(output[name])
        counts = sorted(values(report, EVENT))
        assert len(counts) == 4 and sum(counts) == report["totals"][EVENT]["value"]
        extras |= {count - millions * 10**6 for count, millions in zip(counts[1:], (7, 28, 56))}
        assert (report["samples"] > 0) == name.startswith(("sampled", "traced"))
    assert len(extras) == 1 and 0 < extras.pop() < 1000


def test_tracing_scales_multiplexed_counts_once(output):
    total = json.loads(output["multiplexed"])["totals"][EVENT]
    assert total["status"] == "estimated"
    assert total["value"] == pytest.approx(2 * 91e6, rel=0.1)


def test_all_cpus_while_a_command_runs(output):
    report = json.loads(output["all"])
    total = report["totals"][EVENT]
    assert total["status"] == "exact" and 91e6 < total["value"] < 150e6
    assert (report["rows"][0]["comm"], report["rows"][0]["sym"]) == ("three", "work")
    assert any("CPU 0" in line and f"{total['value']:,}" in line
               for line in output["table"].splitlines())


def test_intervals_of_all_cpus_add_up(output):
    assert len(output["intervals"].split()) > 2
    report = json.loads(output["rotated"])
    total = report["totals"][EVENT]
    assert total["status"] == "exact" and 273e6 < total["value"] < 2 * 273e6
    assert (report["rows"][0]["comm"], report["rows"][0]["sym"]) == ("three", "work")
    tids = [thread["tid"] for thread in report["threads"]]
    assert len(tids) == len(set(tids))


def test_intervals_of_threads_add_up(output):
    rotated, whole = (sorted(values(json.loads(output[name]), EVENT))
                      for name in ("rotated-threads", "traced0"))
    assert rotated[1:] == whole[1:]


def test_bad_requests_for_cpus_name_the_remedy(output):
    assert "perf_event_paranoid=0" in output["refused"]
    assert "CPU 7 is not online" in output["offline"]


@pytest.mark.parametrize("way", ["running", "attached"])
def test_a_process_that_was_there_before_has_names(output, way):
    work = by_key(json.loads(output[way])["rows"], "sym")["work"]
    assert work["comm"] == "three" and work["self"] > 50


def test_living_threads_have_rows(output):
    assert sum(count > 10**6 for count in values(json.loads(output["attached"]), EVENT[:-2])) == 3


def test_exec_from_a_thread_leaves_each_thread_one_row(output):
    report = json.loads(output["execed"])
    assert all(values(report, EVENT))
    assert (sorted(thread["tid"] for thread in report["threads"])
            == [tid for tid, _ in promised(output["exec"])])
