/* The recorder's claim to a CPU. Among dozens of busy threads it gets too little to keep up. Beside
 * real-time ones it gets a twentieth of each second, in one piece, and the rings overflow between.
 */
#pragma once

#include "ingest/pipeline.h"

/* What the calling thread had. Zeroed, it has not been raised. */
struct own_priority {
    bool is_raised;
    int policy, real_time, nice;
};

/* For when samples have been lost; it takes privilege. Among the target's real-time threads, the
 * caller gets the lowest of their priorities, and so takes turns with them and preempts none. */
MUST_CHECK struct error *priority_raise(struct own_priority *own, const struct pipeline *pipeline,
                                        struct warnings *warnings);
void priority_restore(struct own_priority *own);
