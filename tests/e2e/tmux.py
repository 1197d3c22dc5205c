"""A shell in a real terminal, which tmux provides."""
import os
import re
import shlex
import subprocess
import time


class Tmux:
    """Its shell has prof on its PATH, and works in prof's folder."""

    def __init__(self, prof, columns=80, rows=24):
        self.prof = prof
        path = f"{prof.program.parent}:{os.environ['PATH']}"
        self("-f", "/dev/null", "new-session", "-d", "-x", columns, "-y", rows, "-c", prof.folder,
             f"PS1='$ ' PATH={shlex.quote(path)} NO_COLOR= sh", ";", "set", "status", "off")
        self.wait_for(r"^\$")

    def __call__(self, *words):
        return subprocess.check_output(["tmux", "-u", "-S", self.prof.folder / "tmux",
                                        *map(str, words)], text=True, env=self.prof.env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("kill-server")

    def press(self, *keys):
        """Words that tmux does not know as keys are typed."""
        self("send-keys", "--", *keys)

    def run(self, command):
        self.press(f"clear; {command}; echo exit $?", "Enter")

    def click(self, row, column, release_at=None):
        """As xterm reports it, and all at once, as from a touchpad."""
        self.press(f"\x1b[<0;{column + 1};{row + 1}M"
                   f"\x1b[<0;{(release_at or column) + 1};{row + 1}m")

    def wait_for(self, pattern, *options):
        """The match, in whose `string` is the whole screen."""
        deadline, before = time.monotonic() + 60, None
        while True:
            screen = self("capture-pane", "-p", *options)
            found = re.search(pattern, screen, re.MULTILINE)
            if found and screen == before:  # it was not caught half drawn
                return found
            assert time.monotonic() < deadline, f"no {pattern} in\n{screen}"
            before = screen
            time.sleep(0.005 if found else 0.02)

    def state(self, name):
        return self("display-message", "-p", f"#{{{name}}}").strip()
