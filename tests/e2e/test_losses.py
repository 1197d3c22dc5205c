"""Each kind of loss, forced; also on a kernel that does not count what it refuses."""
import pytest
from harness import by_key


@pytest.fixture(params=["present", "old"])
def kernel(request, compiled):
    """The environment in which prof meets that kernel."""
    if request.param == "present":
        return {}
    return {"LD_PRELOAD": str(compiled("old_kernel.c", "-O2", "-shared", "-fPIC"))}


def test_losses_at_the_very_end_are_counted(either_prof, compiled, kernel):
    """The recorder is stopped until the target is gone, so no later record tells of them."""
    program = compiled("faults.c", "-O2", "-g", "-static")
    script = f"kill -STOP $PPID; for i in 1 2 3 4 5 6 7 8; do {program}; done; kill -CONT $PPID"
    result = either_prof("record", "--counts", "off", "-e", "page-faults:u", "-c", 1, "-m", 4,
                         "sh", "-c", script, env=kernel)
    report = either_prof.report()
    assert report["lost"] > 0 and f"{report['lost']:,} samples lost" in result.stderr
    assert report["samples"] + report["lost"] == report["totals"]["page-faults:u"]["value"]


def test_a_process_whose_birth_was_lost_gets_its_names(either_prof, compiled, kernel):
    program = compiled("overload.c", "-O2", "-g", "-pthread")
    result = either_prof("record", "--counts", "off", "-F", 200, program, "hide", 600, env=kernel)
    assert "mapping and thread records lost" in result.stderr
    report = either_prof.report("--comm", "unseen")
    assert report["samples"] > 0 and by_key(report["rows"], "sym")["spin"]["total"] > 50
    assert any(stack[0] == "_start" and stack[-1] == "spin"
               for stack in either_prof.folded("--comm", "unseen"))
