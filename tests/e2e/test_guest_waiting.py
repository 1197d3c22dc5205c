"""--off-cpu beside hardware counters, on whole CPUs, and for a user who may sample the kernel."""
import json

import pytest
from harness import by_key


@pytest.mark.parametrize("kernel", ["new", pytest.param("old", marks=pytest.mark.full)])
def test_waits_beside_cycles_and_on_all_cpus(guest, kernel):
    guest.compile("waiting.c", "-O2", "-g", "-pthread")
    output = guest.run("""
        show() {
            section $1
            prof report --json -i $1.data -e wall -p '_nap$|^spin$|^await_byte$' 2>/dev/null
        }
        echo 1 >/proc/sys/kernel/perf_event_paranoid
        section user-truth; as_user prof record -q --off-cpu -o user.data ./waiting sleeps 10
        show user
        section sampled; prof report --json -i user.data 2>/dev/null
        ./waiting stuck 0 >ready &
        until [ -s ready ]; do sleep 0.1; done
        section all-truth; prof record -q --off-cpu -a -o all.data ./waiting sleeps 10
        show all
        kill $!
    """, kernel)
    assert json.loads(output["sampled"])["event"] == "cycles"
    for run in "user", "all":
        parents = by_key(json.loads(output[run])["parents"], "parent")
        truth = {line.split()[1]: int(line.split()[2])
                 for line in output[f"{run}-truth"].splitlines()}
        for function, part in ("long_nap", 0.15), ("short_nap", 0.25), ("spin", 0.5):
            assert parents[function]["weight"] == pytest.approx(truth[function], rel=part)
    threads = by_key(json.loads(output["all"])["threads"], "name")
    assert threads["stuck"]["counts"]["blocked"]["value"] > sum(truth.values())
    assert parents["await_byte"]["weight"] > sum(truth.values())
