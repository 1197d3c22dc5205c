/* The recorder's claim to a CPU. Among dozens of busy threads it gets too little to keep up. Beside
 * real-time ones it gets a twentieth of each second, in one piece, and the rings overflow between.
 */
#pragma once

#include "ingest/pipeline.h"

/* Of the calling thread. Zeroed, it has not been raised. */
struct own_priority {
    bool is_raised, has_deadline;
    int given_nice;
    uint64_t delay; /* for which it had waited for a CPU, when last asked */
};

/* For when samples have been lost; it takes privilege. */
MUST_CHECK struct error *priority_raise(struct own_priority *own, const struct pipeline *pipeline,
                                        struct warnings *warnings);
void priority_restore(struct own_priority *own);
