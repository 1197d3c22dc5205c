/* When an ordinary user's reader should give way to the target after a read.
 *
 * The scheduler (EEVDF) runs the task with the earliest deadline, so a reader that wakes in the
 * last 0.1 ms of the target's slice comes second. That is one read in fifteen if the target keeps
 * its own account up to date, as by reading its CPU clock. But a task that has waited for the CPU
 * is owed that time (its lag), keeps it while it sleeps, and wakes with a deadline that is so much
 * earlier. So a reader that stays runnable for a moment between two samples has a head start.
 *
 * That costs two more switches, and on a crowded CPU the reader may not be back for the next
 * sample. So it is done only after repeated narrow misses, and ever more seldom where it causes
 * misses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One reader's. Zeroed, it is ready. All but `back_at` count reads. */
struct head_start {
    uint32_t left, span;   /* after which to give way, and how many those were at first */
    uint32_t rest, pause;  /* after which not to, likewise */
    uint32_t since_needed; /* since `left` ran out, or a narrow miss */
    bool has_missed;
    uint64_t back_at; /* when it last came back from giving way; the caller sets it */
};

/* Takes the read of the sample of that time, before which the reader waited for `delay`, and
 * returns whether to give way now. */
bool head_start_see(struct head_start *start, uint64_t sampled, bool late, uint64_t delay);
