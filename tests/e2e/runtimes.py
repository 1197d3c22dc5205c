"""What the tests of language runtimes share."""
import functools
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


@functools.cache
def install(specs):
    return subprocess.run([ROOT / "scripts" / "install-runtime", *specs], capture_output=True,
                          text=True)


def conda(*specs):
    """The folder of an environment with these packages. Without one, the test is skipped."""
    done = install(specs)
    if done.returncode:
        reason = " ".join(done.stderr.split())[-300:]
        pytest.skip(f"{' '.join(specs)} cannot be installed from conda-forge: {reason}")
    return Path(done.stdout.strip())


def versions(usual, *others):
    """Values for parametrize: the first runs always, and the others under --full."""
    return [usual, *(pytest.param(other, marks=pytest.mark.full) for other in others)]
