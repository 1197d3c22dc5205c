"""What reports keep between runs never changes what they say."""
import os
import shutil

import pytest
from harness import ROOMY
from naming import CHAIN, INLINED, OUTLINED, build_id, copy_into, hottest, run

pytestmark = pytest.mark.sanitize


@pytest.fixture
def cached(prof, compiled, folder):
    """Records a program whose DWARF is in `debug`, and gives the cache file that it will have."""
    program = copy_into(folder / "bin", compiled(*CHAIN))
    (folder / "debug").mkdir()
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program,
        folder / "debug" / "chain.debug")
    run("strip", "--strip-debug", program)
    prof.env["XDG_CACHE_HOME"] = str(folder / "cache")
    prof("record", *ROOMY, program)
    return folder / "cache" / "prof" / f"frames-{build_id(program)}"


def everything(prof):
    results = [prof(*words, "--debug-dir", "debug") for words in
               (["report", "-g"], ["export", "-f", "speedscope", "-o", "-"])]
    return [(result.stdout, result.stderr) for result in results]


def test_the_second_report_is_the_same_and_the_file_private(prof, cached):
    first = everything(prof)
    written = cached.stat()
    assert "helper" in first[0][0] and everything(prof) == first
    assert cached.stat().st_ino == written.st_ino
    assert (written.st_mode & 0o777, cached.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_damaged_file_is_made_again(prof, cached):
    first = everything(prof)
    sound = cached.read_bytes()
    for damaged in (b"", sound[:len(sound) // 2], sound.replace(b"helper", b"hamper"),
                    sound[:250] + bytes(100) + sound[350:]):
        cached.write_bytes(damaged)
        assert everything(prof) == first and cached.read_bytes() == sound
    shutil.rmtree(cached.parent)
    assert everything(prof) == first


def test_debug_files_that_come_go_and_change_are_noticed(prof, cached, folder):
    debug = folder / "debug" / "chain.debug"
    whole = debug.read_bytes()
    run("strip", "--strip-debug", debug)
    assert hottest(prof, "--debug-dir", "debug") == OUTLINED and cached.exists()
    debug.write_bytes(whole)
    assert hottest(prof, "--debug-dir", "debug") == INLINED
    assert hottest(prof) == OUTLINED
    debug.write_bytes(whole[:200] + whole[200:].replace(b"\x78\x9c", b"\0\0"))
    for _ in range(2):
        assert "corrupt" in prof("report", "--debug-dir", "debug").stderr


def test_the_least_recently_used_make_room(prof, cached):
    cached.parent.mkdir(0o700, parents=True, exist_ok=True)
    for age in range(1, 6):
        path = cached.parent / f"older-{age}"
        path.touch()
        os.truncate(path, 40 << 20)
        os.utime(path, (1e9 - age, 1e9 - age))
    everything(prof)
    assert cached.exists()
    assert sum(path.stat().st_size for path in cached.parent.iterdir()) <= 128 << 20
    assert (cached.parent / "older-1").exists() and not (cached.parent / "older-4").exists()
