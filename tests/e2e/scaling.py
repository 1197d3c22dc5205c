"""What the tests of waits and of the critical path share."""
from collections import Counter

import pytest
from screen import STYLES, on_terminal

MS = 1_000_000
FLAGS = ("-O2", "-g", "-pthread")


@pytest.fixture(name="lock_holder", scope="module")
def lock_holder_fixture(compiled):
    return compiled("known/lock_holder.c", *FLAGS)


@pytest.fixture(name="stages", scope="module")
def stages_fixture(compiled):
    return compiled("stages.c", *FLAGS)


def shares(prof, *arguments):
    return Counter({row["sym"]: row["total"] for row in prof.report(*arguments)["rows"]})


def wait_row(report, sym, kind):
    [row] = [row for row in report["waits"] if (row["sym"], row["kind"]) == (sym, kind)]
    return row


def first_screen(prof, *arguments):
    lines = STYLES.sub("", on_terminal(prof, 80, "report", *arguments)).splitlines()
    assert max(map(len, lines)) <= 80
    return "\n".join(lines[:24])
