import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from guest import Guest  # noqa: E402
from harness import FULL, ROOT, WORKLOADS, Prof  # noqa: E402
from stores import Workload  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build", default=str(ROOT / "build"), help="the folder that has prof")
    parser.addoption("--sanitizers", default="", help="those that it was built with")


def pytest_collection_modifyitems(config, items):
    """Without --full, the builds with sanitizers take `either_prof` as an ordinary user alone,
    and TSan's takes only the engine that has threads."""
    sanitizers = config.getoption("sanitizers")

    def is_extra(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        return (item.get_closest_marker("full") or
                (sanitizers and params.get("either_prof") == "root_prof") or
                (sanitizers == "thread" and params.get("engine") in ("kernel", "trace")))

    if not FULL:
        config.hook.pytest_deselected(items=list(filter(is_extra, items)))
        items[:] = [item for item in items if not is_extra(item)]


def pytest_sessionfinish(session, exitstatus):
    """A skip is not a pass: CTest hears of it, and scripts/test prints the reasons."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and exitstatus == 0:
        with open(Path(session.config.getoption("build")) / "skipped.txt", "a") as reasons:
            reasons.writelines(f"{test.nodeid}: {test.longrepr[2]}\n" for test in skipped)
        session.exitstatus = 77


@pytest.fixture(scope="session")
def build_dir(request):
    return Path(request.config.getoption("build")).resolve()


@pytest.fixture(scope="session")
def public(build_dir):
    """A folder that an ordinary user can reach, with a copy of prof."""
    with tempfile.TemporaryDirectory(prefix="prof-test-") as name:
        os.chmod(name, 0o1777)
        shutil.copy(build_dir / "prof", name)
        shutil.copy(ROOT / "tests" / "e2e" / "tsan.supp", name)
        yield Path(name)


@pytest.fixture
def folder(public):
    path = Path(tempfile.mkdtemp(dir=public))
    path.chmod(0o777)
    return path


@pytest.fixture
def prof(public, folder):
    return Prof(public / "prof", folder)


@pytest.fixture
def ordinary_prof(public, folder):
    return Prof(public / "prof", folder, ordinary=True)


@pytest.fixture
def root_prof(prof):
    if os.geteuid() != 0:
        pytest.skip("it needs root")
    return prof


@pytest.fixture(params=["root_prof", "ordinary_prof"])
def either_prof(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def compiled(public):
    """compiled("three.c", "-O0") builds a workload once, and gives the program's path.
    scripts/test names a folder in which all its files and builds share the programs."""
    store = Path(os.environ.get("PROF_TEST_PROGRAMS", public))

    def compile_once(source, *flags, compiler=None):
        source = WORKLOADS / source
        compiler = compiler or ("c++" if source.suffix == ".cpp" else "cc")
        key = hashlib.sha256(repr((source, flags, compiler)).encode()).hexdigest()[:12]
        program = store / key / source.stem
        program.parent.mkdir(exist_ok=True)
        with open(store / f"{key}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                subprocess.run([compiler, source, *map(str, flags), "-o", program], check=True)
        return program
    return compile_once


@pytest.fixture
def go_built(public, build_dir):
    def build(source, *flags):
        program = Path(tempfile.mkdtemp(dir=public)) / Path(source).stem
        program.parent.chmod(0o755)
        subprocess.run(["go", "build", *flags, "-o", program, WORKLOADS / source], check=True,
                       env={**os.environ, "GOCACHE": str(build_dir / "go-cache")})
        return program
    return build


@pytest.fixture
def stores(compiled):
    return Workload(compiled, "stores.c")


@pytest.fixture
def lives(compiled):
    return Workload(compiled, "lives.c")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    if "ID=debian" not in Path("/etc/os-release").read_text().splitlines():
        pytest.skip("the guest is built from a Debian host's package sources")
    return Guest(tmp_path_factory.mktemp("guest"))
