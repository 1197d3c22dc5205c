"""What all sections share: running a command as some user, what that cost, and tables."""
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20
NOBODY = 65534
PROGRAMS = ("prof", "bench/timed", "bench/spin", "bench/replay", "bench/make_up", "bench/relay")
MEASURED = ("prof", "bench/replay", "bench/make_up")  # those that have prof's own code
SOURCES = ("query.sql", "templates.cpp", "inlined.cpp")
WORKLOADS = {
    "sqlite3": ["sqlite3", ":memory:", ".read query.sql"],
    "g++": ["g++", "-O2", "-c", "templates.cpp"],
}

Key = TypeVar("Key")
Value = TypeVar("Value")


def medians(rows: Iterable[Sequence[float]]) -> list[float]:
    return [median(column) for column in zip(*rows)]


@dataclass(frozen=True)
class Cost:
    wall: float
    own_cpu: float
    cpu: float
    peak_bytes: float

    @staticmethod
    def read(path: Path) -> "Cost":
        wall, own_cpu, cpu, peak_kib = map(float, path.read_text().split())
        return Cost(wall, own_cpu, cpu, peak_kib * 1024)

    @staticmethod
    def median(costs: Iterable["Cost"]) -> "Cost":
        return Cost(*medians(map(astuple, costs)))


class User:
    """A folder with the programs and workloads, in which commands run as one user."""

    def __init__(self, folder: Path, build: Path, uid: int, name: str = "") -> None:
        self.name = name or ("user" if uid else "root")
        self.folder = folder / self.name
        self.folder.mkdir()
        for program in PROGRAMS:
            shutil.copy(build / program, self.folder)
        for source in SOURCES:
            shutil.copy(ROOT / "tests" / "workloads" / source, self.folder)
        self.options: dict[str, Any] = {
            "cwd": self.folder,
            "env": {"PATH": f"{self.folder}:{os.environ['PATH']}", "HOME": str(self.folder),
                    "TMPDIR": str(self.folder), "DEBUGINFOD_URLS": ""},
        }
        if uid != os.geteuid():
            os.chown(self.folder, uid, uid)
            self.options.update(user=uid, group=uid, extra_groups=[])

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[Any]":
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                stderr=subprocess.DEVNULL, **self.options, **options)

    def run(self, *command: str, given: str = "", stdout: Any = subprocess.PIPE) -> str:
        done = subprocess.run(command, input=given, stdout=stdout, stderr=subprocess.PIPE,
                              text=True, errors="replace", **self.options)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
        return str(done.stdout)

    def cost(self, *command: str) -> Cost:
        self.run("timed", "cost", *command, stdout=subprocess.DEVNULL)
        return Cost.read(self.folder / "cost")

    def compile(self, source: str, *flags: str, compiler: str = "cc", name: str = "") -> None:
        """Builds a program of the repository into the folder."""
        subprocess.run([compiler, "-O2", "-pthread", ROOT / source, *flags, "-o",
                        self.folder / (name or Path(source).stem)], check=True)

    def report(self) -> Any:
        return json.loads(self.run("prof", "report", "--no-inline", "--json"))

    def remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink()


class Bench:
    def __init__(self, folder: Path, build: Path, runs: int, patience: float,
                 release: Path | None = None) -> None:
        folder.chmod(0o755)
        self.build, self.runs, self.patience = build, runs, patience
        self.few_runs = (runs + 1) // 2  # of what takes long
        self.users = [User(folder, build, uid)
                      for uid in ([os.geteuid()] if os.geteuid() else [0, NOBODY])]
        self.own, self.ordinary = self.users[0], self.users[-1]
        # Another build of prof, with its own caches, to be compared with `own`; or none.
        self.release: list[User] = []
        if release:
            self.release = [User(folder, build, os.geteuid(), "release")]
            for program in MEASURED:
                shutil.copy(release / program, self.release[0].folder)
        # The first recording in the kernel fills the cache of its names.
        for user in self.users + self.release:
            user.run("prof", "record", "dd", "if=/dev/zero", "of=/dev/null", "count=50000")


def in_turns(runs: int, keys: Sequence[Key],
             measure: Callable[[Key], Value]) -> dict[Key, list[Value]]:
    """Measures each key once a round, back and forth, so that a drift meets them all alike."""
    results: dict[Key, list[Value]] = {key: [] for key in keys}
    for turn in range(runs):
        for key in keys[::-1] if turn % 2 else keys:
            results[key].append(measure(key))
    return results


def watch(process: "subprocess.Popen[Any]", look: Callable[[], Value],
          every: float) -> list[Value]:
    """What `look` saw while the process lived."""
    seen = []
    while process.poll() is None:
        try:
            seen.append(look())
        except (OSError, KeyError):
            pass  # it is ending
        time.sleep(every)
    return seen


def seconds(value: float) -> str:
    if value >= 1:
        return f"{value:.{2 if value < 10 else 0}f} s"
    return f"{value * 1000:.{1 if value < 0.02 else 0}f} ms"


def mebibytes(size: float) -> str:
    return f"{size / MIB:.{1 if size < 20 * MIB else 0}f} MiB"


def file_size(size: float) -> str:
    return f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"


def times(ratio: float) -> str:
    return f"{ratio:,.{1 if ratio < 20 else 0}f}×"


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = ("| " + " | ".join(cells) + " |" for cells in (titles, *rows))
    return "\n".join([head, "|---" * len(titles) + "|", *body])
