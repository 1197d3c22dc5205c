"""Builds perf.data files of kinds that the test machine cannot record."""
import struct

MMAP, LOST, COMM, READ, SAMPLE, LOST_SAMPLES = 1, 2, 3, 8, 9, 13
EXIT, DEFERRED = 4, 22
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2 ** 64 - n for n in (128, 512, 640))
ATTR, ROUND, AUXTRACE, FEATURE = 64, 68, 71, 80
KERNEL, USER, GUEST_USER = 1, 2, 5
IP_TID_TIME_PERIOD_IDENTIFIER = 0x10107
WITH_READ, WITH_CHAIN, WITH_RAW, WITH_BRANCHES = 0x10, 0x20, 0x400, 0x800
FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 4, 8, 16
HOST, RELEASE, ARCH, NAMES, CLOCK, HYBRID = 3, 4, 6, 12, 29, 30
EXCLUDE_KERNEL, PRECISE = 1 << 5, 2 << 15
PID = 7


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + b"\0" * (8 - len(text) % 8)


def sized(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def attr(config=0, fields=0, read_format=0, flags=0):
    sample_id_all = 1 << 18
    return struct.pack("<II", 0, 128) + words(config, 1000, IP_TID_TIME_PERIOD_IDENTIFIER | fields,
                                              read_format, sample_id_all | flags
                                              ).ljust(120, b"\0")


def record(kind, body=b"", misc=USER):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_record(kind, body, time, misc=USER):
    return record(kind, body + struct.pack("<II", PID, PID) + words(time, 1), misc)


def comm(name, time):
    return side_record(COMM, struct.pack("<II", PID, PID) + padded(name), time)


def mapping(path, time, start=0x1000, misc=USER, size=0x1000):
    body = struct.pack("<II", PID, PID) + words(start, size, 0) + padded(path)
    return side_record(MMAP, body, time, misc)


def sample(time, event=1, period=1, more=b"", ip=0x1010, misc=USER):
    """Events have the ids 1 and up."""
    return record(SAMPLE, words(event, ip) + struct.pack("<II", PID, PID) + words(time, period)
                  + more, misc)


def chain(*entries):
    return words(len(entries), *entries)


def names(*events):
    return struct.pack("<II", len(events), 128) + b"".join(
        attr() + struct.pack("<I", 1) + sized(name) + words(id)
        for id, name in enumerate(events, 1))


def pipe_form(attrs, records, features):
    return b"".join([b"PERFILE2", words(16),
                     *(record(ATTR, one + words(id)) for id, one in enumerate(attrs, 1)),
                     *(record(FEATURE, words(bit) + body) for bit, body in features.items()),
                     *records])


def file_form(attrs, records, features):
    ids = words(*range(1, len(attrs) + 1))
    table = b"".join(one + words(104 + 8 * i, 8) for i, one in enumerate(attrs))
    data, data_at = b"".join(records), 104 + len(ids) + len(table)
    sections, bodies = b"", b""
    for bit in sorted(features):
        sections += words(data_at + len(data) + 16 * len(features) + len(bodies),
                          len(features[bit]))
        bodies += features[bit]
    header = words(104, 144, 104 + len(ids), len(table), data_at, len(data), 0, 0,
                   sum(1 << bit for bit in features), 0, 0, 0)
    return b"PERFILE2" + header + ids + table + data + sections + bodies
