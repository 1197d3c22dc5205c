/* Code objects: the name, file and line behind a frame.
 *
 * A code object may be freed as soon as its frame returns, and its address, and those of its
 * strings, go to the next one. So it is read while the thread is held, and the snapshot gets a
 * record of it. From 3.12 its header has a serial number, and an unchanged header proves that the
 * record in the memo still holds. Before that, its strings are read anew at every sample. */
#pragma once

#include "unwind/runtimes/python/build.h"
#include "unwind/runtimes/python/memo.h"

struct python_frame {
    uint64_t code;
    uint64_t instruction; /* its address; in 3.10, its index */
    uint32_t copy_index;  /* of the thread's own copy of the bytecode, or 0 */
};

enum { OBJECTS_OF_CODE = 3 }; /* its line table, name and file */

/* Fetches many frames' code at once. Zeroed but for its first three fields, it is ready. */
struct code_fetcher {
    const struct python_build *build;
    struct snapshot *snapshot;
    struct python_memo *memo; /* may be NULL */

    struct python_frame batch[SNAPSHOT_MOST_RANGES / OBJECTS_OF_CODE];
    size_t count;
    uint64_t recent[128];    /* keys of records that are in hand, by their hash */
    struct snapshot objects; /* the batch's */
};

void code_fetcher_add(struct code_fetcher *fetcher, const struct python_frame *frame);
void code_fetcher_flush(struct code_fetcher *fetcher);
void code_fetcher_deinit(struct code_fetcher *fetcher);

enum code_outcome { CODE_NAMED, CODE_INTERNAL, CODE_UNREADABLE };

/* The result's texts lie in the snapshot. */
enum code_outcome code_describe(const struct python_build *build, const struct snapshot *snapshot,
                                const struct python_frame *frame, struct interpreted_frame *result);
