"""spin.py DEPTH: as bench/spin.c, under that many different functions in several files."""
import sys
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any


def spin() -> None:
    start = last = perf_counter_ns()
    taken = 0
    while last - start < 500_000_000:
        now = perf_counter_ns()
        if now - last > 3000:
            taken += now - last
        last = now
    print((last - start) / (last - start - taken))


outermost: Callable[[], None] = spin
for level in range(int(sys.argv[1])):
    scope: dict[str, Any] = {"inner": outermost}
    exec(compile(f"def level{level}():\n inner()", f"/levels/{level // 3}.py", "exec"), scope)
    outermost = scope[f"level{level}"]
outermost()
