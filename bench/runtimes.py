"""What naming a language's frames costs its program, beside py-spy, and the recorder."""
import math
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench import ROOT, Bench, User, in_turns, mebibytes, table, watch
from growth import footprint

NO_RUNTIME = "C, with no runtime"


def installed(spec: str, program: str) -> str:
    done = subprocess.run([ROOT / "scripts" / "install-runtime", spec], capture_output=True,
                          text=True)
    if done.returncode:
        raise RuntimeError(f"cannot install {spec}:\n{done.stderr}")
    return str(Path(done.stdout.strip(), "bin", program))


def copy_workloads(bench: Bench) -> None:
    for user in bench.users:
        for source in (ROOT / "bench" / "workloads").iterdir():
            shutil.copy(source, user.folder)


def overhead(bench: Bench) -> str:
    """Each program reads the clock in a loop, and prints its time over that without the gaps."""
    copy_workloads(bench)
    programs: dict[str, tuple[str, ...]] = {
        f"Python {version}, {depth + 2} frames":
            (installed(f"python={version}", "python3"), "spin.py", str(depth))
        for version in ("3.10", "3.11", "3.13") for depth in (3, 38)}
    programs["Java 21"] = (installed("openjdk=21", "java"), "Spin.java")
    programs["node 24"] = (installed("nodejs=24", "node"), "spin.js")
    programs[NO_RUNTIME] = ("spin", "1", "500")
    py_spy = (installed("py-spy", "py-spy"), "record", "--native", "--rate", "999", "--format",
              "raw", "--output", "py-spy.txt", "--")
    tools: dict[str, tuple[User, tuple[str, ...]]] = {
        "no profiler": (bench.own, ()),
        **{f"prof, {user.name}": (user, ("prof", "record", "--")) for user in bench.users},
        "prof `--native`": (bench.own, ("prof", "record", "--native", "--")),
        "py-spy `--native`": (bench.own, py_spy)}

    def stretch(case: tuple[str, str]) -> float:
        program, tool = case
        user, launcher = tools[tool]
        # py-spy sometimes fails after the program has ended.
        lenient = ("sh", "-c", '"$@" || true', "sh") if launcher is py_spy else ()
        lines = user.run(*lenient, *launcher, *programs[program]).splitlines()
        figures = [float(line) for line in lines if line[:1].isdigit()]
        if not figures:
            raise RuntimeError(f"{program} printed nothing under {tool}")
        return 100 / (100 - figures[0]) if program == NO_RUNTIME else figures[0]

    cases = [(program, tool) for program in programs for tool in tools
             if program.startswith("Python") or "py-spy" not in tool]
    found = {case: median(runs) for case, runs in in_turns(bench.runs, cases, stretch).items()}
    profilers = list(tools)[1:]
    return table(["Slower by", *profilers],
                 [[program, *(f"{found[program, tool] / found[program, 'no profiler'] - 1:.1%}"
                              if (program, tool) in found else "" for tool in profilers)]
                  for program in programs])


def memory(bench: Bench) -> str:
    """The programs run side by side for two minutes a run, and never use a name twice."""
    copy_workloads(bench)
    user, length = bench.own, 120 * bench.runs
    python, java = installed("python=3.13", "python3"), installed("openjdk=21", "java")
    user.run(installed("openjdk=21", "javac"), "-d", ".",
             str(ROOT / "tests" / "workloads" / "runtimes" / "Unloading.java"))
    programs = {"Python": [python, "make_code.py"],
                "Java": [java, "-Xmx32m", "-Dnames=99999", "Unloading"],
                "JavaScript": [installed("nodejs=24", "node"), "make_code.js"]}
    user.run("prof", "record", "spin", "1", "100")  # caches the kernel's names

    def row(name: str) -> list[str]:
        start = time.monotonic()
        process = user.start(["prof", "record", "-o", name, *programs[name], str(length)])
        seen = watch(process, lambda: (time.monotonic() - start, footprint(process.pid).heap), 0.02)
        if process.returncode:
            raise RuntimeError(f"the recording of {name} failed")
        spans = (0, 60), (60, 120), (length - 60, length), (length, math.inf)
        return [name, *(mebibytes(max(heap for at, heap in seen if since <= at < until))
                        for since, until in spans)]

    with ThreadPoolExecutor(len(programs)) as pool:
        return table([f"Largest heap in {length} s", "First minute", "Second", "Last", "Naming"],
                     list(pool.map(row, programs)))
