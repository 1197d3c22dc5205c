"""Running prof as a user would."""
import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
FULL = bool(os.environ.get("PROF_TEST_FULL"))
NOBODY = 65534
# Rings that hold 800 samples, for a short recording that must lose none while prof gets no CPU.
# Only root may lock that much on any number of CPUs.
ROOMY = ("--call-graph", "dwarf,2048", "-m", 512 if os.geteuid() == 0 else 128)


def repeats(quick, full):
    return full if FULL else quick


def required(program):
    """The path of a program that Debian has and Ubuntu may not. Without it, the test is skipped."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or pytest.skip(f"{program} is not installed")


# Lists of samples have pieces of [unsampled] among them, whenever the host has held a CPU.
SAMPLES_ONLY = ("--ignore", "[unsampled]")


class Prof:
    """prof in a scratch folder, as the present user or as an ordinary one."""

    def __init__(self, program, folder, ordinary=False):
        self.program = program
        self.folder = folder
        self.options = {"cwd": folder}
        self.env = {
            **os.environ,
            "HOME": str(folder),
            "XDG_CACHE_HOME": str(program.parent / f"cache-{'ordinary' if ordinary else 'own'}"),
            "DEBUGINFOD_URLS": "",
            "ASAN_OPTIONS": "exitcode=99",
            "TSAN_OPTIONS": f"exitcode=99:halt_on_error=1:suppressions={program.parent}/tsan.supp",
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
        }
        if ordinary and os.geteuid() == 0:
            self.options.update(user=NOBODY, group=NOBODY, extra_groups=[])

    def start(self, *arguments, env=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.program, *map(str, arguments)],
                                env={**self.env, **(env or {})},
                                **{**streams, **self.options, **options})

    def __call__(self, *arguments, status=0, input=None, timeout=300, **options):
        """Runs it to its end, which must come with `status` unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}: {err}"
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def report(self, *arguments):
        return json.loads(self("report", "--json", *arguments).stdout)

    def folded(self, *arguments):
        """Weights by stack, each a tuple of names from the root."""
        lines = self("export", "-f", "folded", *arguments).stdout.splitlines()
        stacks = {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.rsplit(" ", 1)[1])
                  for line in lines}
        assert len(stacks) == len(lines)
        return stacks


def assert_share(found, expected, samples, slack=0.0):
    """Percentages agree within five standard errors, plus `slack` for the workload itself."""
    error = math.sqrt(expected * (100 - expected) / samples)
    assert abs(found - expected) <= 5 * error + slack, f"{found}% of {samples}, not {expected}%"


def by_key(rows, key):
    return {row[key]: row for row in rows}


def rooted_share(report):
    return 100 * (report["samples"] - report["stacks"]["cut"]) / report["samples"]


def symbol_address(program, name):
    lines = subprocess.check_output(["nm", program], text=True).splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.endswith(f" {name}"))
