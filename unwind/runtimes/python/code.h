/* Code objects: the name, file and line behind a frame.
 *
 * A code object may be freed as soon as its frame returns, and its address, and those of its
 * strings, go to the next one. So nothing about it is kept from one sample to another: all of it
 * is read while the thread is held, in a few vectored reads. */
#pragma once

#include "unwind/runtimes/python/build.h"

struct python_frame {
    uint64_t code;
    uint64_t instruction; /* its address; in 3.10, its index */
    uint32_t copy_index;  /* of the thread's own copy of the bytecode, or 0 */
};

/* Fetches many frames' code at once. Zeroed but for its first two fields, it is ready. */
struct code_fetcher {
    const struct python_build *build;
    struct snapshot *snapshot;
    uint64_t codes[SNAPSHOT_MOST_RANGES / 3]; /* each has three more objects */
    size_t count;
    uint64_t recent[128]; /* objects that have been fetched, by a hash of their address */
};

void code_fetcher_add(struct code_fetcher *fetcher, const struct python_frame *frame);
void code_fetcher_flush(struct code_fetcher *fetcher);

/* The texts of the last code that was described. Zeroed, it is empty. */
struct code_texts {
    uint64_t code; /* set it to 0 for each new snapshot */
    struct buffer name, file;
};

enum code_outcome { CODE_NAMED, CODE_INTERNAL, CODE_UNREADABLE };

/* The result's texts are those of `texts`. */
enum code_outcome code_describe(const struct python_build *build, struct snapshot *snapshot,
                                const struct python_frame *frame, struct code_texts *texts,
                                struct interpreted_frame *result);
