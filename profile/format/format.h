/* The layout of prof.data, shared by its writer and reader. docs/file-format.md describes it. */
#pragma once

#include "base/util.h"

#include <libdeflate.h>

#define FILE_MAGIC "PROFDATA"
#define CHUNK_MAGIC UINT32_C(0x4b4843f0)

enum {
    FORMAT_VERSION = 2,
    CHUNK_TARGET_SIZE = 256 << 10, /* the writer starts another chunk beyond this */
    MAX_CHUNK_SIZE = 4 << 20,
    /* A payload unpacks to at most this many times its stored size. The writer pads to keep that.
     */
    MAX_EXPANSION = 32,
    MAX_STRING_SIZE = 1 << 20,
    MAX_PATH_SIZE = 4096,      /* also of a thread's name; the reader drops the rest */
    MAX_LOST_ITEMS = 1 << 24,  /* of one kind, in the damaged parts of a file */
    HAS_START_COLUMN = 1 << 5, /* among a function's flags */
    HAS_START_LINE = 1 << 6,
    PROVENANCE_BITS = 2,
    WAKE_CAUSE_BITS = 4,
};

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of the fields above */
};

/* Each kind's items are numbered in the order written. */
enum chunk_kind {
    CHUNK_STRINGS = 1,
    CHUNK_SOURCE,
    CHUNK_LABELS,
    CHUNK_EVENTS,
    CHUNK_OBJECTS,
    CHUNK_LOCATIONS,
    CHUNK_STACKS,
    CHUNK_THREADS,
    CHUNK_THREAD_STATES,
    CHUNK_TASKS,
    CHUNK_SAMPLES,
    CHUNK_COUNTS,
    CHUNK_LOSSES,
    CHUNK_WARNINGS,
    CHUNK_FUNCTIONS,
    CHUNK_NAMES,
    CHUNK_END,
    CHUNK_WAKERS,
    CHUNK_WAITS,
    CHUNK_COMMANDS,
    CHUNK_CODE,
    CHUNK_PAUSES,
    CHUNK_RESTS,
    CHUNK_KINDS
};

struct chunk_header {
    uint32_t magic;
    uint32_t kind;
    uint32_t first, count; /* the number of its first item, and how many it holds */
    uint32_t raw_size, stored_size;
    uint32_t payload_checksum;
    uint32_t checksum; /* of the fields above */
};

static inline size_t least_stored_size(size_t raw_size)
{
    return raw_size / MAX_EXPANSION;
}

static inline uint32_t checksum(const void *bytes, size_t size)
{
    return libdeflate_crc32(0, bytes, size);
}

#define header_checksum(header) checksum(header, offsetof(__typeof__(*(header)), checksum))
