/* Who or what ended a wait: what the recording says, and what follows from it.
 *
 * A soft interrupt is blamed on the thread that it borrowed only if that was delivering its own
 * packet, as over the loopback device. An exiting thread has lost its events before it wakes those
 * that wait for it, so a wait that ends with no waker is put down to a child that had just ended.
 */
#pragma once

#include "analysis/weighting/wait_kinds.h"

struct blame {
    enum wake_cause cause; /* never WAKE_BY_SOFTIRQ */
    uint32_t thread;       /* or NO_ID */
    uint32_t stack;        /* of that thread; NO_ID if it is blamed for having ended */
};

/* A thread's end, and the process that may have waited for it. */
struct ending {
    uint32_t awaited_by, thread;
    uint64_t time;
};

struct blames {
    struct wait_kinds kinds;
    VEC(uint8_t) of_waker; /* 0 until it is asked for */
    VEC(struct ending) endings;
};

/* As wait_kinds_init(). Deinit is safe on zeroed blames, and after init failed. */
MUST_CHECK struct error *blames_init(struct blames *blames, const struct profile *profile);
void blames_deinit(struct blames *blames);

struct blame blame_for(struct blames *blames, const struct wait *wait);
