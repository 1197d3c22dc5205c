"""Other machines, imitated by workloads/machines/other_machine.c, and older systems."""
import json
import os
import re
import resource
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from harness import FULL, ROOT, required
from libprof import EXAMPLES, counts_in
from runtimes import conda
from stores import limit_descriptors

PAGES = 3000
X86_FORMAT = {"format/event": "config:0-7", "format/umask": "config:8-15"}
ARM_EVENTS = {"format/event": "config:0-15", "events/cpu_cycles": "event=0x0011",
              "events/inst_retired": "event=0x0008"}
PMUS = {
    "intel": {"cpu_core": {"type": 4, "cpus": 0, **X86_FORMAT,
                           "events/slots": "event=0x00,umask=0x4",
                           "events/topdown-retiring": "event=0x00,umask=0x80",
                           "events/topdown-bad-spec": "event=0x00,umask=0x81"},
              "cpu_atom": {"type": 10, "cpus": 1, **X86_FORMAT,
                           "events/topdown-retiring": "event=0xc2,umask=0x0",
                           "events/topdown-bad-spec": "event=0x73,umask=0x0"}},
    "arm": {"armv8_cortex_a76": {"type": 8, "cpus": 0, **ARM_EVENTS,
                                 "events/ll_cache_rd": "event=0x0036"},
            "armv8_cortex_a55": {"type": 9, "cpus": 1, **ARM_EVENTS}},
    "large": {},
}


@pytest.fixture
def imitate(compiled, folder):
    """Gives the environment of a machine. What runs in it is kept to the CPUs that it has."""
    allowed = os.sched_getaffinity(0)
    if not {0, 1} <= allowed:
        pytest.skip("it needs CPUs 0 and 1")

    def environment(machine, cpus=2):
        files = {f"bus/event_source/devices/{pmu}/{name}": text
                 for pmu, own in PMUS[machine].items() for name, text in own.items()}
        for name, text in {**files, "devices/system/cpu/online": f"0-{cpus - 1}"}.items():
            (folder / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "sys" / name).write_text(f"{text}\n")
        os.sched_setaffinity(0, {0} if machine == "large" else {0, 1})
        library = compiled("machines/other_machine.c", "-O1", "-shared", "-fPIC")
        return {"LD_PRELOAD": str(library), "MACHINE": machine, "SYSFS": str(folder / "sys")}
    yield environment
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def wanderer(compiled):
    return compiled("machines/wanderer.c", "-O1")


def totals_of(prof, *arguments, env):
    result = prof("record", *arguments, env=env)
    return prof.report()["totals"], result.stderr


def assert_counts_every_fault(totals, *events):
    for event in events:
        assert totals[event]["status"] == "exact"
        assert totals[event]["value"] == totals["page-faults"]["value"] >= 2 * PAGES


@pytest.mark.parametrize("engine", ["auto", "births"])
@pytest.mark.parametrize("machine", ["intel", "arm"])
def test_default_events_add_up_over_both_types_of_core(prof, imitate, wanderer, machine, engine):
    totals, said = totals_of(prof, "--counts", engine, wanderer, PAGES, env=imitate(machine))
    assert_counts_every_fault(totals, "cycles", "instructions")
    assert "VM" not in said


def test_an_event_in_frequency_mode_is_sampled_on_both_types_of_core(prof, imitate, wanderer):
    prof("record", "-e", "instructions", wanderer, 10 * PAGES, env=imitate("intel"))
    assert {row.get("cpu") for row in prof.report("-s", "cpu")["rows"]} >= {0, 1}


@pytest.mark.parametrize("machine, event", [("intel", "L1-dcache-load-misses"),
                                            ("arm", "LLC-loads")])
def test_what_one_type_of_core_lacks_is_a_lower_bound(prof, imitate, wanderer, machine, event):
    totals, said = totals_of(prof, "-n", "-e", f"page-faults,{event}", wanderer, PAGES,
                             env=imitate(machine))
    assert totals[event]["status"] == "incomplete"
    assert PAGES <= totals[event]["value"] <= totals["page-faults"]["value"] - PAGES
    assert "one type of core" in said


@pytest.mark.parametrize("events", [
    "{slots,topdown-retiring,topdown-bad-spec}",
    "topdown-retiring,slots,{cycles,instructions},topdown-bad-spec"])
def test_topdown_metrics_count_in_the_group_of_slots(prof, imitate, wanderer, events):
    totals, said = totals_of(prof, "-e", f"page-faults,{events}", wanderer, PAGES,
                             env=imitate("intel"))
    assert_counts_every_fault(totals, "topdown-retiring", "topdown-bad-spec")
    assert totals["slots"]["value"] >= PAGES and "take turns" not in said


def test_a_thread_that_changes_cores_as_counting_starts_is_exact(prof, imitate, wanderer):
    env = imitate("intel")
    events = ["cycles", "instructions", "branches", "branch-misses", "cache-misses", "ref-cycles"]
    with subprocess.Popen([wanderer], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            totals, _ = totals_of(prof, "-n", "-e", ",".join(events), "-t", target.pid,
                                  "--duration", "0.2", env=env)
        finally:
            target.kill()
    assert [totals[event]["status"] for event in events] == ["exact"] * len(events)
    assert all(totals[event]["value"] for event in events)


def test_libprof_tries_a_group_on_each_type_of_core(compiled, build_dir, imitate):
    program = compiled(EXAMPLES / "thread.c", "-I", ROOT / "libprof", f"-L{build_dir}", "-lprof",
                       f"-Wl,-rpath,{build_dir}")

    def run(events):
        return subprocess.run([program, events, "10"], env=imitate("intel"), text=True,
                              capture_output=True)
    both_loops = run("{cycles,instructions,r1,r2}").stdout.split("Both loops")[1]
    assert len(counts_in(both_loops, "cycles")) == 1
    assert "cannot count the group" in run("{cycles,instructions,r1,r2,r3}").stderr


@pytest.mark.parametrize("cpus, files, rings", [(256, 1024, 4096), (48, 4096, 4 * 48)],
                         ids=["few descriptors", "large pages"])
def test_a_large_machine_gets_an_engine_that_fits(prof, imitate, stores, cpus, files, rings):
    """With pages of 64 KiB, the locked memory of each CPU holds four of the smallest rings."""
    result = prof("record", "-m", 4, "-e", f"task-clock,page-faults,faults,{stores.event}",
                  stores.path, 4, env={**imitate("large", cpus), "RINGS": str(rings)},
                  preexec_fn=limit_descriptors(files))
    stores.assert_true(prof.report(), result.stdout)


def test_too_few_descriptors_are_refused_before_they_cost_stacks(prof, compiled):
    program = compiled("rollup.c", "-O2", "-g")
    for limit in range(10, 32 + 6 * os.cpu_count(), 2):
        result = subprocess.run([prof.program, "record", "-e", "task-clock", program, "10"],
                                preexec_fn=limit_descriptors(limit), env=prof.env,
                                capture_output=True, text=True, check=False, **prof.options)
        if result.returncode:
            assert "Too many open files" in result.stderr
        else:
            assert "unwind tables" not in result.stderr and "unreadable" not in result.stderr
    assert result.returncode == 0


@pytest.mark.parametrize("wrapper", [["setpriv", "--bounding-set=-ipc_lock"],
                                     ["unshare", "--map-root-user"]], ids=lambda words: words[0])
def test_root_in_a_container_is_told_what_it_gets(root_prof, wrapper):
    def run(*arguments):
        return subprocess.run(
            [required(wrapper[0]), *wrapper[1:], root_prof.program, *arguments], env=root_prof.env,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536)),
            capture_output=True, text=True, check=True, **root_prof.options)
    found = run("doctor").stdout
    assert "--cap-add IPC_LOCK" in found
    said = " ".join(run("record", "true").stderr.split())
    assert "--cap-add IPC_LOCK" in said
    promised = re.search(r"each sample ([\d.]+) KiB", " ".join(found.split()))[1]
    assert float(re.search(r"only ([\d.]+) KiB of stack", said)[1]) <= float(promised) < 32


@pytest.mark.parametrize("engine", ["auto", "trace"])
def test_the_first_process_of_a_namespace_dies_of_its_fault(root_prof, engine):
    script = "ulimit -c 0; unshare --pid --fork /usr/bin/python3 -Sc " \
             "'import ctypes; ctypes.string_at(8)'; echo $?"
    result = root_prof("record", "--counts", engine, "sh", "-c", script, timeout=60)
    assert result.stdout == "139\n"
    assert root_prof.report()["totals"]["page-faults"]["status"] == "exact"


@pytest.mark.parametrize("version", ["4.18", pytest.param("5.14", marks=pytest.mark.full)])
def test_it_compiles_with_the_kernel_headers_of_older_systems(build_dir, version):
    """Without --full, only the files that name a part of the kernel's interface."""
    machine = os.uname().machine.removeprefix("x86_")
    [headers] = conda(f"kernel-headers_linux-{machine}={version}").glob("*/sysroot/usr/include")
    kernels_names = re.compile(r"PERF_[A-Z]|attr(\.|->)|SYS_|<linux/")
    checked = 0
    for unit in json.loads((build_dir / "compile_commands.json").read_text()):
        with open(unit["file"]) as source:
            wanted = FULL or kernels_names.search(source.read())
        if wanted and not unit["file"].startswith(str(ROOT / "tests")):
            words = shlex.split(unit["command"])
            subprocess.run([*words[:words.index("-o")], "-fsyntax-only", "-isystem", headers,
                            unit["file"]], cwd=unit["directory"], check=True)
            checked += 1
    assert checked > 30


def test_attaching_on_a_large_machine_holds_no_thread(prof, imitate, lives):
    with lives.running(prof, "serve", 30) as target:
        def switches():
            return [line for status in sorted(Path(f"/proc/{target.pid}/task").glob("*/status"))
                    for line in status.read_text().splitlines() if "ctxt_switches" in line]
        time.sleep(0.2)  # until every thread waits
        before = switches()
        prof("record", "-m", 4, "-p", target.pid, "--duration", "0.1", env=imitate("large", 128))
        assert switches() == before
    assert len(prof.report()["threads"]) == len(before) // 2
