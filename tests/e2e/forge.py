"""prof.data files made by hand from docs/file-format.md, checksums and all."""
import struct
import subprocess
import zlib

(STRINGS, SOURCE, LABELS, EVENTS, OBJECTS, LOCATIONS, STACKS, THREADS, THREAD_STATES, TASKS,
 SAMPLES, COUNTS, LOSSES, REMARKS, FUNCTIONS, NAMES, END) = range(1, 18)
ROOTS = 32
MAX_EXPANSION = 32


def varints(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def with_checksum(fields):
    return fields + struct.pack("<I", zlib.crc32(fields))


class Forge:
    """Starts with a source, the event "cycles", the object "app", and one thread."""

    def __init__(self, version=1):
        self.bytes = with_checksum(b"PROFDATA" + struct.pack("<I", version))
        self.items = {}
        self.chunks = 0
        self.add(STRINGS, 4, b"\0cycles\0app\0f\0")
        self.add(SOURCE, 1, varints(2, 0, 0, 0, 0, 0))
        self.add(EVENTS, 1, varints(1, 3, 999, 0))
        self.add(OBJECTS, 1, varints(0, 2, 0, 0, 0, 0))
        self.add(THREADS, 1, varints(1, 1, 0))
        self.add(TASKS, 1, varints(0, 2))

    def add(self, kind, count, raw, first=None, raw_size=None, pad=True):
        stored = subprocess.check_output(["zstd", "-qc"], input=raw)
        if pad and (short := len(raw) // MAX_EXPANSION - len(stored)) > 0:
            stored += struct.pack("<II", 0x184D2A50, short) + bytes(short)
        first = self.items.get(kind, 0) if first is None else first
        self.bytes += with_checksum(struct.pack(
            "<7I", 0x4B4843F0, kind, first, count, raw_size or len(raw), len(stored),
            zlib.crc32(stored))) + stored
        self.items[kind] = first + count
        self.chunks += 1

    def add_samples(self, stacks):
        self.add(SAMPLES, len(stacks), b"".join(
            varints(0, 0, 0, 0 if n else 2, 0, stack) for n, stack in enumerate(stacks)))

    def write(self, path):
        self.add(END, 1, varints(0, self.chunks))
        path.write_bytes(self.bytes)
