"""Reports beside those of an earlier release, each on recordings that it made itself."""
from statistics import median

from bench import WORKLOADS, Bench, Cost, User, in_turns, mebibytes, seconds, table

# What to record, or make_up's samples and threads; and the reports on it.
CASES: dict[str, tuple[list[str] | tuple[int, int], list[str]]] = {
    "true": (["true"], [""]),
    "sqlite3": (WORKLOADS["sqlite3"], ["", "-g --no-inline"]),
    "g++": (WORKLOADS["g++"], ["", "-g --no-inline"]),
    "10,000,000 samples": ((10**7, 8), ["", "-g", "--time 100,200"]),
    "100,000 threads": ((10**6, 10**5), ["", "-T", "-s tid,sym --no-children"]),
}


def compare(bench: Bench) -> str:
    if not bench.release:
        return "This needs --release BUILD."
    users = [*bench.release, bench.own]
    rows = []
    for name, (source, options) in CASES.items():
        for user in users:
            if isinstance(source, list):
                user.run("prof", "record", "--", *source)
                continue
            with (user.folder / "prof.data").open("wb") as file:
                user.run("make_up", *map(str, source), "20000", stdout=file)
        for words in options:
            def measure(user: User) -> Cost:
                return user.cost("prof", "report", *words.split())

            runs = 5 * bench.runs if isinstance(source, list) else bench.few_runs
            then, now = in_turns(runs, users, measure).values()
            rows.append([name, f"`{f'report {words}'.strip()}`",
                         *(seconds(Cost.median(costs).cpu) for costs in (then, now)),
                         f"{median(b.cpu / a.cpu for a, b in zip(then, now)):.2f}",
                         *(mebibytes(Cost.median(costs).peak_bytes) for costs in (then, now))])
    return table(["Recording", "Report", "Release's CPU", "Now", "Ratio", "Its memory", "Now"],
                 rows)
