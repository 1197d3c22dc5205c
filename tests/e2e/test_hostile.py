"""Small files with right checksums that ask for much memory or time."""
import resource
import subprocess

import forge
import made_up_perf as perf
import pytest
from forge import ROOTS, Forge, varints

DEPTH = 16000
COMPRESSED = 81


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
    file.add(forge.LOCATIONS, 60000, varints(0, 2) * 60000)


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
    file.add(forge.LOCATIONS, 60000, varints(1, 2) * 60000)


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
    (many_inline_frames, 1, "far more"),
    (threads_times_events, 1, "far more"),
    (one_long_name_many_times, 0, ""),
    (demangling_bomb, 0, ""),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_hostile_file_takes_under_a_cpu_second_and_256_mib(prof, build, status, word):
    file = Forge()
    build(file)
    file.write(prof.folder / "prof.data")
    assert len(file.bytes) < 100000
    for command in (("report", "--full-names"), ("report", "-p", "f", "-T"), ("report", "-g")):
        assert word in prof(*command, status=status, preexec_fn=cap).stderr


def test_what_packs_well_is_not_refused_for_that(prof):
    file = Forge()
    file.add(forge.LOCATIONS, 400000, varints(0, 2) * 400000)
    file.add(forge.STACKS, 1, varints(2 * ROOTS, 2 * 399999))
    file.add_samples([ROOTS])
    file.write(prof.folder / "prof.data")
    report = prof.report()
    assert report["finished"] and report["rows"][0]["sym"] == f"[app+{400000:#x}]"


@pytest.mark.sanitize
def test_an_unknown_kind_of_chunk_is_skipped(prof):
    file = Forge()
    file.add(999, 3, b"abc")
    add_chain(file)
    file.write(prof.folder / "prof.data")
    report = prof.report()
    assert report["finished"] and report["samples"] == 1


def zstd_of_repeats(piece, blocks):
    """A zstd stream of `piece` over and over, without a library: one raw block, and then blocks of
    one match each, which reaches back by the piece's length and is 65,539 bytes long."""
    def block(kind, body):
        return (len(body) << 3 | kind << 1).to_bytes(3, "little") + body

    offset = len(piece) + 3
    code = offset.bit_length() - 1
    bits = (offset << 16).to_bytes((code + 24) // 8, "little")  # its top bit ends the stream
    match = block(2, bytes([0, 1, 0x54, 0, code, 52]) + bits)
    return b"\x28\xb5\x2f\xfd\x00\x50" + block(0, piece) + match * blocks


def perf_bomb(piece):
    stream = zstd_of_repeats(piece, 7000)
    parts = [perf.record(COMPRESSED, stream[at:at + 60000]) for at in range(0, len(stream), 60000)]
    return perf.pipe_form([perf.attr()], [perf.comm("x", 1), *parts], {})


def perf_file_with(offset, value):
    whole = perf.file_form([perf.attr()], [perf.sample(1)], {})
    return whole[:offset] + perf.words(value) + whole[offset + 8:]


OTHER_FORMATS = {
    "samples bomb": (lambda: perf_bomb(perf.sample(5)), 1, "far more"),
    "long records bomb": (lambda: perf_bomb(perf.sample(5, more=bytes(8000))), 0, ""),
    "names bomb": (lambda: perf_bomb(perf.comm("y", 5)), 1, "far more"),
    "huge table of events": (lambda: perf_file_with(32, 144 << 40), 1, "damaged"),
    "huge data": (lambda: perf_file_with(48, 1 << 60), 0, "perf"),
    "many events": (lambda: perf.pipe_form([perf.attr(n) for n in range(600)],
                                           [perf.sample(1)], {}), 0, ""),
    "too deep": (lambda: b"f;" * 40000 + b"f 1\n", 1, "frames"),
    "deep": (lambda: (b"f;" * DEPTH + b"g 1\n") * 3, 0, ""),
    "huge weights": (lambda: b"f;g 18446744073709551615\n" * 9, 1, "63 bits"),
    "many samples": (lambda: b"f;g 3999999\nf 1\n", 0, ""),
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_so_do_hostile_perf_data_and_folded_text(prof, name):
    build, status, word = OTHER_FORMATS[name]
    assert (prof.folder / "perf").write_bytes(build()) < 100000
    for command in (("report", "-g"), ("export", "-f", "folded")):
        assert word in prof(*command, "-i", "perf", status=status, preexec_fn=cap).stderr


def test_an_endless_line_is_refused(prof):
    with subprocess.Popen(["sh", "-c", r"exec tr '\0' f </dev/zero"], stdout=subprocess.PIPE) as tr:
        result = prof("report", "-i", "-", stdin=tr.stdout, status=1, preexec_fn=cap)
        tr.kill()
    assert "64 MiB" in result.stderr


@pytest.mark.parametrize("build", [
    many_deep_stacks, many_inline_frames, demangling_bomb,
    *(pytest.param(slow, marks=pytest.mark.full)
      for slow in (compression_bomb, many_locations, too_deep)),
])
@pytest.mark.parametrize("command", [
    ("flamegraph", "-o", "out"), ("diff", "prof.data", "prof.data"), ("script",),
    ("export", "-f", "folded"), ("export", "-f", "pprof", "-o", "out"),
    ("export", "-f", "speedscope", "-o", "out"),
], ids=" ".join)
def test_other_commands_stay_as_small(prof, build, command):
    if build is many_deep_stacks and command[0] in ("script", "export"):
        command = (*command, "--time", "9,10")  # they spell out each stack: 160 million frames
    file = Forge()
    build(file)
    file.write(prof.folder / "prof.data")
    result = prof(*command, status=None, preexec_fn=cap)
    assert result.returncode in (0, 1) and "memory" not in result.stderr
