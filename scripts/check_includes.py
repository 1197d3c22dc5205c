#!/usr/bin/python3
"""check_includes.py [ROOT [BUILD]]: holds the tree to the layout of docs/architecture.md.

With a build folder, it also reads the objects' symbols, to find files that call each other in a
circle through a header that they share.
"""
import graphlib
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]

MOST_FILES = 16
SYMBOLS = "symbols/elf symbols/dwarf symbols/demangle"
# Beside itself, base/ and its own sub-folders. A sub-folder has the rights of the one above, unless
# it has a line of its own.
MAY_INCLUDE = {
    "base": "",
    "events": "",
    "libprof": "events",
    "profile": "",
    "symbols": "profile",
    "symbols/demangle": "",
    "symbols/elf": "symbols/demangle",
    "symbols/dwarf": SYMBOLS,
    "unwind": SYMBOLS,
    "ingest": "events profile symbols unwind",
    "record": "events profile symbols unwind ingest",
    "analysis": "events profile symbols ingest/perf_data",
    "report": "profile symbols analysis",
    "cli": "events profile symbols ingest/perf_data record analysis report",
}
# A header that matches may be included only by files that match.
PRIVATE = {
    r"ingest/(?!pipeline|record|sample_registers|host|thread_info)\w+\.h": r"ingest/[^/]+",
    r"symbols/.*_private\.h": r"symbols/.*",
}
ONLY_IN = {
    r"#include <perfmon/": r"events/.*",
    r"#include <(elfutils/|libelf|gelf|dwarf\.h|libiberty/)": r"symbols/.*",
    r"#include <libunwind": r"unwind/.*",
    r"#include <curses": r"report/terminal/display/terminal\.c",
    r"#include <sys/ptrace": r"record/target/tracer\.c",
    r"#include <(Zydis|capstone)": r"unwind/arch/.*|analysis/disassembly/.*",
    r"\b(stderr|stdout|exit\(|perror\(|printf\(|puts\()": r"cli/.*",
}
SYSTEM_CALL = re.compile(r"\b(open|openat|read|stat|fopen|opendir|mmap|syscall|clock_ns|file_read"
                         r"|procfs_\w+|process_vm_readv|elf_file_from_\w+)\(")
NO_SYSTEM_CALLS = r"ingest/[^/]+\.c"


def is_within(path: str, folder: str) -> bool:
    return path.startswith(folder + "/")


def folder_of(path: str) -> str:
    return str(Path(path).parent)


def unit_of(path: str) -> str:
    """A source file and its headers."""
    return re.sub(r"(_private)?\.[ch]$", "", path)


def check_include(path: str, header: str) -> Iterator[str]:
    owner = max((folder for folder in MAY_INCLUDE if is_within(path, folder)), key=len)
    if not any(is_within(header, folder)
               for folder in ["base", owner, *MAY_INCLUDE[owner].split()]):
        yield f"{path}: {owner}/ may not include {header}"
    for private, users in PRIVATE.items():
        if re.fullmatch(private, header) and not re.fullmatch(users, path):
            yield f"{path}: {header} is private"


def check_text(path: str, text: str) -> Iterator[str]:
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    for pattern, owners in ONLY_IN.items():
        if (found := re.search(pattern, code)) and not re.fullmatch(owners, path):
            yield f"{path}: {found[0]} belongs in {owners}"
    if re.fullmatch(NO_SYSTEM_CALLS, path) and (found := SYSTEM_CALL.search(code)):
        yield f"{path}: {found[0]} is a system call, for which the pipeline asks its host"


def check_cycles(what: str, graph: Graph) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter({node: to - {node} for node, to in graph.items()}).prepare()
    except graphlib.CycleError as error:
        yield f"{what} in a cycle: {' <- '.join(error.args[1])}"


def call_graph(root: Path, build: Path) -> Graph:
    definer, needs = {}, defaultdict(set)
    for top in {folder.split("/")[0] for folder in MAY_INCLUDE}:
        for path in (build / top).glob(f"CMakeFiles/prof_{top}.dir/**/*.c.o"):
            unit = top + "/" + str(path).split(".dir/")[1].removesuffix(".o")
            if not (root / unit).exists():
                continue
            for line in subprocess.check_output(["nm", "-g", path], text=True).splitlines():
                *_, kind, name = line.split()
                if kind == "U":
                    needs[unit].add(name)
                else:
                    definer[name] = unit
    return {unit: {definer[name] for name in names if name in definer}
            for unit, names in needs.items()}


def check_tree(root: Path) -> Iterator[str]:
    paths = sorted(str(path.relative_to(root)) for folder in MAY_INCLUDE if "/" not in folder
                   for path in (root / folder).rglob("*.[ch]"))
    folders: Graph = defaultdict(set)
    units: Graph = defaultdict(set)
    for path in paths:
        text = (root / path).read_text()
        yield from check_text(path, text)
        for header in re.findall(r'^#include "([^"]+/[^"]+)"', text, flags=re.MULTILINE):
            yield from check_include(path, header)
            folders[folder_of(path)].add(folder_of(header))
            units[unit_of(path)].add(unit_of(header))
    yield from check_cycles("folders", folders)
    yield from check_cycles("files", units)
    for folder, count in Counter(folder_of(path) for path in paths if path[-1] == "c").items():
        if count > MOST_FILES:
            yield f"{folder}/ has {count} C files side by side, and may have {MOST_FILES}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    faults = list(check_tree(root))
    if len(sys.argv) > 2:
        faults += check_cycles("calls", call_graph(root, Path(sys.argv[2])))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
