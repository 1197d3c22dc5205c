"""prof on a real terminal, which tmux provides."""
import re
import subprocess
import time


def test_the_progress_line_leaves_the_targets_output_alone(prof):
    def tmux(*words):
        return subprocess.check_output(["tmux", "-S", prof.folder / "tmux", *words], text=True)

    def wait_for(pattern):
        deadline = time.monotonic() + 30
        while not re.search(pattern, screen := tmux("capture-pane", "-p", "-J", "-S", "-")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)
        return screen

    target = "i=0; until [ -e stop ]; do i=$((i+1)); printf half; sleep 0.1; echo -$i; done"
    tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "10", "-c", str(prof.folder),
         f"{prof.program} record sh -c '{target}'; sleep 60")
    try:
        wait_for(r"recording for ([4-9]|\d\d) s")
        wait_for("half-11")
        (prof.folder / "stop").touch()
        screen = wait_for("next: prof report")
    finally:
        tmux("kill-server")
    lines = [line.rstrip() for line in screen.splitlines()
             if line.strip() and not line.startswith("prof: ")]
    assert len(lines) > 10 and lines == [f"half-{n + 1}" for n in range(len(lines))]
    assert "recording for" not in screen
