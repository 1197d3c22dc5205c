"""What the tests of libprof and of its installation share."""
import re
import subprocess

from harness import ROOT, symbol_address

EXAMPLES = ROOT / "examples" / "library"
HEADER = ROOT / "libprof" / "prof.h"
# For each example, its printed counts in units of TURNS.
TURNS_BY_LINE = {
    "thread": [1, 3],
    "slots": [1, 2, 3, 6],
    "inherited": [4],
    "processes": [1, 2, 3],
    "cpus": [1, 1],
}


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def declared_calls():
    code = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.S)
    return set(re.findall(r"\b(prof_\w+)\(", code))


def sink_event(program):
    """The event that counts an example's turns, if it was linked with -no-pie."""
    return f"mem:{symbol_address(program, 'sink'):#x}/8:w"


def counts_in(table, event, status="exact"):
    found = re.findall(rf"(?:^| ){re.escape(event)}(?::u)? +([\d,]+)  {status}", table, re.M)
    return [int(count.replace(",", "")) for count in found]
