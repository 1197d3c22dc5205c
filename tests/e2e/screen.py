"""prof with a pseudo-terminal of a chosen width for its standard output."""
import contextlib
import fcntl
import os
import pty
import re
import struct
import termios
import tty

STYLES = re.compile(r"\x1b\[(?:[12]|3[1236])?m")


def on_terminal(prof, width, *arguments, status=0, **env):
    """What it wrote there, which must be UTF-8."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    env = {"TERM": "xterm", "NO_COLOR": "", "PROF_PAGER": "cat", **env}
    with prof.start(*arguments, stdout=theirs, env=env, start_new_session=True,
                    preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)) as process:
        os.close(theirs)
        written = b""
        with contextlib.suppress(OSError):  # EIO, once the other end is closed
            while part := os.read(ours, 65536):
                written += part
        os.close(ours)
        errors = process.stderr.read()
    assert process.returncode == status, errors
    return written.decode()
