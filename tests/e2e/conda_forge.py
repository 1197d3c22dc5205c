"""Language runtimes from conda-forge. Each is installed once, where an ordinary user can run it."""
import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("PROF_RUNTIMES", "/var/tmp/prof-runtimes"))


def can_install():
    return shutil.which("micromamba") is not None


def install(*specs):
    """The folder of an environment with these packages, such as "python=3.13"."""
    folder = CACHE / re.sub(r"[^\w.]+", "-", " ".join(specs))
    CACHE.mkdir(mode=0o755, parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run(["micromamba", "create", "--yes", "--quiet", "--override-channels",
                            "--channel", "conda-forge", "--root-prefix", CACHE / "micromamba",
                            "--prefix", folder, *specs], check=True, umask=0o022,
                           stdout=subprocess.DEVNULL)
            (folder / "ready").touch()
    return folder
