"""Stacks on arm64."""
from test_stacks import OPTIMISED, ROOT, SHAPES, assert_true_or_cut, share


def test_on_arm64(guest):
    guest.compile(SHAPES, *OPTIMISED)
    guest.compile(SHAPES, "-O2", "-pthread", name="linked")
    runs = {
        "./shapes chain 100": ROOT + "main;a;b;spin",
        "./shapes levels 200 200": ROOT + "main;(descend;){200}spin",
        "./shapes signal 150": ROOT + "main;stuck;[^;]+;handler;spin",
        "./shapes altstack 200": ROOT + "main;stuck;[^;]+;handler;spin",
        "./shapes coroutine 100": r"(?!\[cut)[^;]+;coroutine;a;b;spin",
        "./linked generated 100": ROOT + r"main;run_generated;\[[^;]*;called_back;b;spin",
        "--call-graph fp ./linked levels 100 50": ROOT + "main;(descend;){50}spin",
        "--call-graph fp ./linked thread 100": r"(?!\[cut).*;worker;a;b;spin",
    }
    output = guest.run("".join(
        f"prof record -q -e task-clock:u -F 500 {run}; section '{run}'\n"
        "prof export -f folded --no-inline 2>/dev/null\n" for run in runs) + """
        for i in 1 2 3 4; do prof record -q -F 5000 -o children$i ./shapes children 8; done
        section children; prof export -f folded -i children? 2>/dev/null
    """)
    stacks = {run: {stack: int(weight) for stack, weight in
                    (line.rsplit(" ", 1) for line in text.splitlines())}
              for run, text in output.items()}
    for run, expected in runs.items():
        assert_true_or_cut(stacks[run], expected)
    assert not any("[unknown" in stack for stack in stacks["children"])
    # Just after fork, this CPU cannot copy the child's stack without a page fault. In
    # begin_new_exec the old stack is gone.
    cut = [stack for stack in stacks["children"] if stack.startswith("[cut]")]
    avoidable = r"\[cut\];(?!fork;_Fork|execl;execve;.*begin_new_exec).*"
    assert share(stacks["children"], avoidable) < 1, cut
