"""prof as it is installed. With --full, from a clone of the last commit that is then removed."""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from harness import FULL, ROOT, WORKLOADS, Prof
from libprof import EXAMPLES, counts_in, declared_calls, output_of, sink_event
from tmux import Tmux

# Runs a command where changes to the system's folders land under $0, and no one else sees them.
PRIVATE_SYSTEM = """
for top in usr etc var; do
    mkdir -p "$0/$top" "$0/work-$top"
    mount -t overlay overlay -o "lowerdir=/$top,upperdir=$0/$top,workdir=$0/work-$top" /$top || exit
done
exec "$@"
"""


@pytest.fixture(scope="module")
def delivered(tmp_path_factory, build_dir):
    """A folder with the .deb, and with `prefix`, which was moved after `cmake --install`."""
    folder = tmp_path_factory.mktemp("delivered")
    source = folder / "clone"
    build = source / "build" if FULL else build_dir
    if FULL:
        output_of("git", "clone", "-q", f"file://{ROOT}", source)
        output_of("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DBUILD_TESTING=OFF")
        output_of("cmake", "--build", build)
    output_of("cmake", "--install", build, "--prefix", folder / "first")
    output_of("cpack", "-B", folder, cwd=build)
    [package] = folder.glob("prof_*.deb")
    package.rename(folder / "prof.deb")
    (folder / "first").rename(folder / "prefix")
    shutil.rmtree(source, ignore_errors=not FULL)
    return folder


@pytest.fixture(scope="module")
def from_prefix(delivered):
    prefix = delivered / "prefix"
    [library] = prefix.glob("lib*/libprof.so")
    return ["env", f"PATH={prefix}/bin:{os.environ['PATH']}", f"CMAKE_PREFIX_PATH={prefix}",
            f"PKG_CONFIG_PATH={library.parent}/pkgconfig", f"LD_LIBRARY_PATH={library.parent}",
            f"MANPATH={prefix}/share/man"]


@pytest.fixture(scope="module")
def from_deb(delivered):
    wrapper = ["unshare", "--mount", "--propagation=private", "sh", "-c", PRIVATE_SYSTEM,
               delivered / "system"]
    if os.geteuid() != 0 or subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("installing the .deb privately needs root and overlay mounts")
    output_of(*wrapper, "dpkg", "--no-triggers", "--path-include=*", "-i", delivered / "prof.deb")
    return wrapper


@pytest.fixture(params=["from_prefix", "from_deb"])
def wrapper(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def shell(wrapper, tmp_path):
    return lambda line: output_of(*wrapper, "bash", "-ec", line, cwd=tmp_path,
                                  env={**os.environ, "HOME": str(tmp_path), "DEBUGINFOD_URLS": ""})


def test_the_program_records_and_reports(shell):
    assert re.fullmatch(r"prof \d+\.\d+\.\d+\n", shell("prof --version"))
    assert shell("prof --version").split()[1] == shell("pkg-config --modversion prof").strip()
    shell(f"cc -O2 -g {WORKLOADS}/rollup.c -o rollup; prof record -F 5000 ./rollup 1000")
    report = json.loads(shell("prof report --json --parent krava_g"))
    assert {row["parent"]: row["samples"] for row in report["parents"]}["krava_g"] > 0
    assert "<script" in shell("prof flamegraph -o graph.svg; cat graph.svg")


def test_a_python_profile_is_recorded_and_viewed(shell, wrapper, tmp_path):
    script = "def simmer():\n    return sum(i * i for i in range(3_000_000))\nsimmer()\n"
    (tmp_path / "pot.py").write_text(script)
    shell(f"prof record {sys.executable} pot.py")
    report = json.loads(shell("prof report --json --parent simmer"))
    assert {row["parent"]: row["total"] for row in report["parents"]}["simmer"] > 30
    (tmp_path / "view").write_text(shlex.join(map(str, [*wrapper, "prof", "view"])))
    with Tmux(Prof(tmp_path / "no-prof-here", tmp_path)) as terminal:
        terminal.run("sh view")
        terminal.wait_for(r"simmer(?s:.*)\? help")
        terminal.press("q")
        terminal.wait_for("^exit 0")


def assert_counts(shell, program, shared):
    event = sink_event(program)
    assert counts_in(shell(f"{program} {event} 100"), event) == [100, 300]
    assert ("libprof.so.1" in shell(f"readelf -d {program}")) == shared


def test_a_project_links_through_pkg_config(shell, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shell("cc -no-pie thread.c $(pkg-config --cflags --libs prof) -o shared")
    shell("cc -static thread.c $(pkg-config --static --cflags --libs prof) -o static")
    assert_counts(shell, tmp_path / "shared", True)
    assert_counts(shell, tmp_path / "static", False)


def test_a_project_links_through_find_package(shell, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "project")
    shell("LDFLAGS=-no-pie cmake -G Ninja -S project -B .; cmake --build .")
    assert_counts(shell, tmp_path / "thread", True)
    assert_counts(shell, tmp_path / "thread_static", False)


def test_man_finds_a_page_for_every_call(shell):
    pages = ["prof", "prof-record", "libprof", *declared_calls()]
    assert len(shell(f"man -w {' '.join(pages)}").splitlines()) == len(pages)


def test_the_shells_find_the_completions_of_the_deb(from_deb):
    output_of(*from_deb, "bash", "-c", ". /usr/share/bash-completion/bash_completion; "
              "__load_completion prof && complete -p prof")
    output_of(*from_deb, "zsh", "-fc", "autoload -U +X _prof")


def test_the_deb_depends_on_what_it_links(delivered):
    depends = output_of("dpkg-deb", "-f", delivered / "prof.deb", "Depends")
    dynamic = output_of("readelf", "-d", delivered / "prefix" / "bin" / "prof",
                        *delivered.glob("prefix/lib*/libprof.so"))
    patterns = {f"*/{name}" for name in re.findall(r"Shared library: \[(.*)\]", dynamic)}
    native = output_of("dpkg", "--print-architecture").strip()
    owners = set(re.findall(rf"^([^:]+):{native}: ", output_of("dpkg", "-S", *patterns), re.M))
    recommends = output_of("dpkg-deb", "-f", delivered / "prof.deb", "Recommends")
    named = {part.split()[0] for part in f"{depends},{recommends}".split(",") if part.strip()}
    [on_demand] = named - owners
    assert owners <= {part.split()[0] for part in depends.split(",")}
    assert "libcapstone.so." in output_of("dpkg", "-L", on_demand)
    assert {"libc6", "libdw1"} <= {name.removesuffix("t64") for name in owners}
