/* Reads a jitdump as it grows: a header, then records of code that was loaded or moved, each with
 * its time, name, bytes and perhaps source lines. Linux specifies it in
 * tools/perf/Documentation/jitdump-specification.txt. Only names stay in memory. */
#pragma once

#include "base/buffer.h"
#include "symbols/jit/code_table.h"

/* Zeroed but for `fd` and `time_offset`, it has read nothing. It owns neither. */
struct jitdump {
    int fd;
    uint64_t time_offset; /* from CLOCK_MONOTONIC to the times of the table */
    struct code_table table;
    uint16_t machine;   /* EM_X86_64 and so on */
    const char *fault;  /* completes "the file ..."; nothing after a fault is read */
    uint64_t newest;    /* the time of the last record */
    bool ends_inside;   /* of a record, or before the first code */
    bool has_been_late; /* a record reached the file long after its time */

    uint64_t offset;              /* of the next record */
    bool untimed;                 /* its times are from a counter of the CPU */
    uint64_t lines_at, lines_for; /* the last record of lines, and the address of its code */
};

/* Adds the records that came between two looks. One whose own time cannot be used gets those. */
MUST_CHECK struct error *jitdump_read(struct jitdump *dump, uint64_t last_look, uint64_t now);

/* Whether its writer seems to keep records in a buffer, so that some up to `time` may be missing.
 */
static inline bool jitdump_lags(const struct jitdump *dump, uint64_t time)
{
    return !dump->fault && dump->newest < time && (dump->ends_inside || dump->has_been_late);
}

struct jit_line {
    uint32_t offset; /* in the code; it holds up to the next one's */
    uint32_t line;
    const char *file;
};

/* What the file has on one piece of code. Zeroed, it is empty. */
struct jit_details {
    struct buffer bytes;
    VEC(struct jit_line) lines; /* by offset */
    struct buffer record;       /* holds the names of their files */
};

/* Replaces `details`. What is damaged, or beyond `most` bytes or lines, is left empty. */
MUST_CHECK struct error *jitdump_details(const struct jitdump *dump, const struct jit_code *code,
                                         size_t most, struct jit_details *details);
void jit_details_deinit(struct jit_details *details);
