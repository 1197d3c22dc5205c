/* The memory of a thread that has left its CPU, for as long as it has not come back.
 *
 * The kernel writes a switch record before the thread runs again. So a read stands if, after it, no
 * ring of switches holds one for the thread, and none can have refused one. */
#pragma once

#include "record/rings/rings.h"
#include "record/rings/tap.h"
#include "unwind/snapshot.h"

/* It must not move. */
struct sleeper_memory {
    struct snapshot snapshot; /* fetches on demand, and costs nothing until then */
    struct memory_reader proven;
    const struct rings *rings;
    uint32_t tid;
    uint64_t since;
    VEC(struct tap) taps;
    size_t looked_at;
    bool has_run;
};

/* The thread was leaving its CPU at `since`, on the records' clock. No later record may have been
 * taken out of the rings. */
void sleeper_memory_init(struct sleeper_memory *memory, const struct rings *rings, uint32_t tid,
                         uint64_t since);
void sleeper_memory_deinit(struct sleeper_memory *memory);
