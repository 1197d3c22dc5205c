"""What the tests of language runtimes share."""
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, required


def conda(*specs):
    """The folder of an environment with these packages. Without micromamba, the test is skipped."""
    required("micromamba")
    return Path(subprocess.check_output([ROOT / "scripts" / "install-runtime", *specs],
                                        text=True).strip())


def versions(usual, *others):
    """Values for parametrize: the first runs always, and the others under --full."""
    return [usual, *(pytest.param(other, marks=pytest.mark.full) for other in others)]
