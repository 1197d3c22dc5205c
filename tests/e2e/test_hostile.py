"""Small files with right checksums that ask for much memory or time."""
import resource

import forge
import pytest
from forge import ROOTS, Forge, varints

DEPTH = 16000


def add_chain(file, leaves=0):
    """One stack DEPTH frames deep, with samples on it or on each of many leaves below it."""
    file.add(forge.LOCATIONS, 1 + leaves, varints(0, 2) * (1 + leaves))
    file.add(forge.STACKS, DEPTH, varints(2 * ROOTS, 0) + varints(2, 0) * (DEPTH - 1))
    if leaves:
        file.add(forge.STACKS, leaves, b"".join(varints(2 * n + 2, 2) for n in range(leaves)))
    file.add_samples(range(ROOTS + DEPTH - 1, ROOTS + DEPTH + leaves))


def compression_bomb(file):
    for _ in range(100):
        file.add(forge.LOCATIONS, 2 << 20, varints(0, 2) * (2 << 20), pad=False)


def huge_chunk(file):
    file.add(forge.STRINGS, 1, b"\0", raw_size=2**32 - 1)


def huge_gap(file):
    file.add(forge.LOCATIONS, 1, varints(0, 2), first=2**32 - 2)


def many_locations(file):
    file.add(forge.LOCATIONS, 400000, varints(0, 2) * 400000)


def too_deep(file):
    file.add(forge.LOCATIONS, 1, varints(0, 2))
    file.add(forge.STACKS, 500000, varints(2 * ROOTS, 0) + varints(2, 0) * 499999)
    file.add_samples([ROOTS + 499999])


def many_deep_stacks(file):
    add_chain(file, leaves=10000)


def many_inline_frames(file):
    add_chain(file)
    file.add(forge.FUNCTIONS, 1, varints(6, 0, 0, 0))
    file.add(forge.NAMES, 1, varints(2, 1024) + varints(0, 0, 0) * 1024)


def threads_times_events(file):
    file.add(forge.STRINGS, 1000, b"".join(b"e%d\0" % n for n in range(1000)))
    file.add(forge.EVENTS, 1000, b"".join(varints(4 + n, 2, 0, 0) for n in range(1000)))
    file.add(forge.THREADS, 200000, varints(1, 1, 2) * 200000)


def one_long_name_many_times(file):
    file.add(forge.STRINGS, 1, b"x" * 500000 + b"\0")
    file.add(forge.OBJECTS, 1, varints(0, 4, 0, 0, 0, 0))
    file.add(forge.LOCATIONS, 200000, varints(1, 2) * 200000)


def demangling_bomb(file):
    """Each template argument names the one before it twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1fI1pIiiE" + "".join(f"S0_IS{digits[n]}_S{digits[n]}_E" for n in range(1, 35)) + "Evv"
    file.add(forge.STRINGS, 1, name.encode() + b"\0")
    file.add(forge.LOCATIONS, 1, varints(0, 2))
    file.add(forge.STACKS, 1, varints(2 * ROOTS, 0))
    file.add_samples([ROOTS])
    file.add(forge.FUNCTIONS, 1, varints(8, 0, 0, 0))
    file.add(forge.NAMES, 1, varints(1, 1, 0, 0, 0))


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


@pytest.mark.parametrize("build, status, word", [
    (compression_bomb, 0, "damaged"),
    (huge_chunk, 0, "damaged"),
    (huge_gap, 1, "far more"),
    (many_locations, 0, ""),
    (too_deep, 0, "damaged"),
    (many_deep_stacks, 0, ""),
    (many_inline_frames, 0, "left out"),
    (threads_times_events, 1, "far more"),
    (one_long_name_many_times, 1, "far more"),
    (demangling_bomb, 0, ""),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_hostile_file_takes_under_a_cpu_second_and_256_mib(prof, build, status, word):
    file = Forge()
    build(file)
    file.write(prof.folder / "prof.data")
    assert len(file.bytes) < 100000
    for command in (("report", "--full-names"), ("report", "-p", "f", "-T"), ("report", "-g")):
        assert word in prof(*command, status=status, preexec_fn=cap).stderr


@pytest.mark.sanitize
def test_a_newer_version_is_refused_by_name(prof):
    Forge(version=7).write(prof.folder / "prof.data")
    assert "format version 7" in prof("report", status=1).stderr


@pytest.mark.sanitize
def test_an_unknown_kind_of_chunk_is_skipped(prof):
    file = Forge()
    file.add(999, 3, b"abc")
    add_chain(file)
    file.write(prof.folder / "prof.data")
    report = prof.report()
    assert report["finished"] and report["samples"] == 1
