"""What the views of waits cost with many threads, and --off-cpu with many switches."""
import os

from bench import Bench, Cost, file_size, in_turns, mebibytes, seconds, table, times

VIEWS = ("-g", "--latency", "--waits", "--critical-path", "--timeline", "--processes")


def views(bench: Bench) -> str:
    user = bench.own
    user.run("prof", "record", "--off-cpu", "relay", "10000", "50", "3000")
    costs = {view: Cost.median(runs) for view, runs in
             in_turns(bench.runs, VIEWS, lambda view: user.cost("prof", "report", view)).items()}
    return table(["10,000 threads that take turns", "CPU", "Of `-g`", "Memory"],
                 [[f"`report {view}`", seconds(cost.cpu), times(cost.cpu / costs["-g"].cpu),
                   mebibytes(cost.peak_bytes)] for view, cost in costs.items()])


def switches(bench: Bench) -> str:
    """Both threads are on one CPU, so that every pass is a switch."""
    rows = []
    for duration in 1, 10:
        relay = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "relay", "2", "0",
                 str(1000 * duration)]

        def add(name: str, passes: str, *rest: str) -> None:
            rows.append([f"{name}, {duration} s", f"{round(int(passes) / duration, -3):,.0f}",
                         *rest])

        add("alone", bench.own.run(*relay), "", "", "")
        for user in bench.users:
            passes = user.run("prof", "record", "--off-cpu", *relay)
            losses = user.report()["losses"]
            add(f"`--off-cpu`, {user.name}", passes,
                file_size((user.folder / "prof.data").stat().st_size),
                f"{losses['switches']:,}", f"{losses['wait_stacks']:,}")
        passes = bench.own.run("perf", "record", "-F", "999", "--switch-events", "-o", "perf.data",
                               *relay)
        add("`perf record --switch-events`", passes,
            file_size((bench.own.folder / "perf.data").stat().st_size), "", "")
        bench.own.remove("perf.data*")
    return table(["Two threads that take turns", "Switches a second", "File", "Lost switches",
                  "Lost stacks"], rows)
