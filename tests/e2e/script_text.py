"""Reads the text of `perf script` and `prof script` alike."""
import re
from collections import Counter, namedtuple

Sample = namedtuple("Sample", "comm pid tid time weight event frames")
Frame = namedtuple("Frame", "name object")
HEADING = re.compile(r"([^#\s].*?) +(?:(\d+)/)?(\d+) +(?:\[\d+\] +)?(\d+)\.(\d+): +(\d+) +(\S+): *")
FRAME = re.compile(r"\t *[0-9a-f]+ (.+?)(?:\+0x[0-9a-f]+)? \((\S*)\)")


def parse_script(text):
    """Samples with times in nanoseconds, and frames from the root."""
    samples = []
    for block in filter(None, text.split("\n\n")):
        heading, *lines = block.split("\n")
        comm, pid, tid, seconds, fraction, weight, event = HEADING.fullmatch(heading).groups()
        frames = [Frame(*FRAME.fullmatch(line).groups()) for line in reversed(lines)]
        samples.append(Sample(comm, pid and int(pid), int(tid),
                              int(seconds + fraction.ljust(9, "0")), int(weight), event, frames))
    return samples


def fold_script(text):
    stacks = Counter()
    for sample in parse_script(text):
        stacks[tuple(frame.name for frame in sample.frames)] += sample.weight
    return stacks
