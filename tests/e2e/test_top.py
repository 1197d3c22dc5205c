"""`prof top`, in tmux and as text."""
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import ROOT, by_key
from tmux import Tmux

pytestmark = pytest.mark.sanitize
PHASES = """
import os
def early():
    while not os.path.exists("later"):
        sum(range(20000))
def late():
    while True:
        sum(range(20000))
print("hello from the target", flush=True)
early()
late()
"""


@pytest.fixture
def example(compiled):
    return compiled(ROOT / "examples" / "ex.c", "-O2", "-g", "-pthread")


@pytest.fixture
def running(example):
    with subprocess.Popen([example, "100000000"]) as process:
        yield process.pid
        process.kill()


def test_a_process_is_watched_frozen_and_saved(prof, running):
    with Tmux(prof) as tmux:
        tmux.run(f"prof top -d 200ms -p {running}")
        tmux.wait_for(r"LIVE (.*\n)+.*krava_a")
        assert "TracerPid:\t0" in Path(f"/proc/{running}/status").read_text()
        tmux.press("5")
        tmux.wait_for(r"worker-b +\S+% +\S+% CPU")
        tmux.press("1", "f")
        frozen = tmux.wait_for(r"FROZEN .* ([\d,]+) samples.*\n.*\n.*Self.*\n *([\d.]+)%")
        time.sleep(0.5)
        tmux.press("S")
        saved = tmux.wait_for(r"Saved; next: prof view (\S+)")
        assert frozen[0] in saved.string
        report = prof.report("-i", saved[1])
        assert report["samples"] == int(frozen[1].replace(",", ""))
        assert float(frozen[2]) == pytest.approx(report["rows"][0]["self"], abs=0.0051)
        assert report["stacks"]["cut"] <= report["samples"] / 100
        tmux.press("f")
        tmux.wait_for("LIVE")
        tmux.press("q")
        tmux.wait_for("^exit 0")
    assert Path(f"/proc/{running}/stat").read_text().split()[2] != "Z"


def test_a_commands_old_samples_leave_and_its_output_is_kept(prof):
    (prof.folder / "phases.py").write_text(PHASES)
    with Tmux(prof, rows=50) as tmux:
        tmux.run(f"prof top -d 200ms --window 400ms --children {sys.executable} phases.py")
        assert "hello" not in tmux.wait_for(r" early$").string
        (prof.folder / "later").touch()
        tmux.wait_for(r"\A(?![\s\S]* early$)[\s\S]* late$")
        tmux.press("o")
        tmux.wait_for("hello from the target")
        tmux.press("x", "q")
        tmux.wait_for(r"hello from the target\n(.*\n)*exit 0")


def test_without_a_terminal_it_prints_a_table_at_each_interval(ordinary_prof, example):
    command = ("-d", "200ms", "--duration", "900ms", example, 100000000)
    text = ordinary_prof("top", *command).stdout
    assert len(re.findall(r"Self +Total", text)) >= 2 and "% CPU" in text and "\x1b" not in text
    text = ordinary_prof("top", "--json", *command).stdout
    reports = json.loads("[" + text.replace("}\n{", "},{") + "]")
    assert len(reports) >= 2 and "krava_a" in by_key(reports[-1]["rows"], "sym")


@pytest.mark.full
def test_its_memory_does_not_grow(prof):
    def memory(pid):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        status = "".join(Path(f"/proc/{each}/status").read_text() for each in (pid, *children))
        return sum(map(int, re.findall(r"RssAnon:\s+(\d+)", status)))

    with prof.start("top", "-d", "100ms", "--window", "1s", "sh", "-c",
                    "while :; do ls /usr >/dev/null; done", stdout=subprocess.DEVNULL) as top:
        try:
            time.sleep(10)
            early = memory(top.pid)
            time.sleep(30)
            assert memory(top.pid) < early * 1.2 + 1024
        finally:
            top.terminate()


def test_a_recorder_that_is_killed_is_reported(prof, running):
    with prof.start("top", "-d", "0.1", "-p", running) as top:
        top.stdout.readline()
        os.kill(int(Path(f"/proc/{top.pid}/task/{top.pid}/children").read_text()), signal.SIGKILL)
        assert "ended by a signal (Killed)" in top.communicate(timeout=60)[1]
        assert top.returncode == 125
