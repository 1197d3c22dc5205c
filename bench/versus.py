"""How often `prof stat --vs` is right, on an idle machine and on a busy one."""
import json
import os

from bench import Bench, User, table


def verdicts(user: User, old: int, new: int) -> dict[str, str]:
    copy = "dd if=/dev/zero of=/dev/null bs=64k status=none count={}"
    printed = user.run("prof", "stat", "--json", "-o", "-", "--vs", copy.format(old), "--",
                       *copy.format(new).split())
    return {name: row["verdict"] for name, row in json.loads(printed)["comparison"].items()}


def calibration(bench: Bench) -> str:
    user, trials = bench.own, 20 * bench.runs
    rows = []
    for name, rivals in ("idle", 0), ("busy", 2 * len(os.sched_getaffinity(0))):
        load = user.start(["spin", str(rivals), "600000"]) if rivals else None
        try:
            same = [verdicts(user, 1000, 1000) for _ in range(trials)]
            more = [verdicts(user, 1000, 1300) for _ in range(trials // 4)]
        finally:
            if load:
                load.kill()
                load.wait()
        noise = sum(set(found.values()) == {"noise"} for found in same)
        grew = sum(found["task-clock"] == "grew" for found in more)
        rows.append([name, f"{noise} of {len(same)}", f"{grew} of {len(more)}"])
    return table(["`stat --vs`, 10 rounds", "Against itself: all noise", "30% more work: grew"],
                 rows)
