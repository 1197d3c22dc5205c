"""Files that are made to be passed on: what they hold, and how they are written."""
import gzip
import os
import resource

import pytest

pytestmark = pytest.mark.sanitize

SHARED = [("flamegraph", "-o", "a.svg"), ("flamegraph", "-o", "a.html"),
          ("flamegraph", "--diff", "prof.data", "-o", "b.html"),
          ("export", "-f", "pprof", "-o", "a.gz"), ("export", "-f", "speedscope", "-o", "a.json")]


def written(prof, *command):
    prof(*command)
    contents = (prof.folder / command[command.index("-o") + 1]).read_bytes()
    return gzip.decompress(contents) if contents.startswith(b"\x1f\x8b") else contents


def test_a_commands_arguments_stay_out_unless_asked_for(prof):
    prof("record", "-e", "page-faults", "-c", 1, "/usr/bin/env", "TOKEN=hunter2", "true",
         "--password=hunter2")
    for command in SHARED:
        contents = written(prof, *command)
        assert b"hunter2" not in contents and b"env  (" in contents, command
        assert b"--password=hunter2" in written(prof, *command, "--show-arguments"), command
    for command in (("export", "-f", "rows"), ("export", "-f", "folded", "-T"),
                    ("export", "-f", "trace"), ("script",)):
        assert "hunter2" not in prof(*command).stdout
    assert b"hunter2" not in written(prof, "flamegraph", "-o", "a.html", "-i", "prof.data",
                                     "prof.data")
    assert "hunter2" in prof("report").stdout


@pytest.mark.parametrize("command", [("export", "-f", "folded"), ("script",), ("flamegraph",)])
def test_a_failed_write_leaves_the_file_as_it_was(prof, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (prof.folder / "in").write_text("".join(f"main;f{n} 1\n" for n in range(100)))
    out = prof.folder / "out"
    out.write_text("precious")
    out.chmod(0o640)
    (prof.folder / "link").symlink_to("out")
    for name in "out", "link", "new":
        failed = prof(*command, "-i", "in", "-o", name, status=1, preexec_fn=limit)
        assert f"cannot write {name}" in failed.stderr
    assert out.read_text() == "precious"
    assert sorted(os.listdir(prof.folder)) == ["in", "link", "out"]
    prof(*command, "-i", "in", "-o", "link")
    assert "f99" in out.read_text() and out.stat().st_mode & 0o777 == 0o640
    prof(*command, "-i", "in", "-o", "new", umask=0o022)
    assert (prof.folder / "new").stat().st_mode & 0o777 == 0o644
