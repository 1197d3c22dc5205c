"""What the tests of language runtimes share."""
import pytest

import conda_forge


def conda(*specs):
    """The folder of an environment with these packages. Without micromamba, the test is skipped."""
    if not conda_forge.can_install():
        pytest.skip("micromamba is not installed")
    return conda_forge.install(*specs)


def versions(usual, *others):
    """Values for parametrize: the first runs always, and the others under --full."""
    return [usual, *(pytest.param(other, marks=pytest.mark.full) for other in others)]
