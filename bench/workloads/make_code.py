"""make_code.py SECONDS: compiles, runs and frees functions, each with a new name."""
import sys
import time
from typing import Any

end, number = time.monotonic() + float(sys.argv[1]), 0
while time.monotonic() < end:
    number += 1
    scope: dict[str, Any] = {}
    exec(compile(f"def made{number}():\n sum(range(5000))", f"made{number}.py", "exec"), scope)
    scope.pop(f"made{number}")()
