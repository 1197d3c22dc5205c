/* Who or what ended a wait: what the recording says, and what follows from it.
 *
 * A soft interrupt is blamed on the thread that it borrowed only if that was delivering its own
 * packet, as over the loopback device. An exiting thread has lost its events before it wakes those
 * that wait for it, so a wait that ends with no waker is put down to a child that had just ended.
 * CPython and HotSpot wait for a lock with a timeout and then try again, so such a wait is put down
 * to whoever ends the last try. The GIL's holder may let go before that blocks, and is then known
 * by its own wait for the GIL. */
#pragma once

#include "analysis/weighting/wait_kinds.h"

struct blame {
    enum wake_cause cause; /* never a soft interrupt, or a busy waker */
    uint32_t thread;       /* or NO_ID */
    uint32_t stack;        /* of that thread; NO_ID if it is blamed for having ended */
};

/* A thread's end, and the process that may have waited for it. */
struct ending {
    uint32_t awaited_by, thread;
    uint64_t time;
};

struct gil_wait {
    uint64_t from;
    const struct wait *wait;
};

struct blames {
    struct wait_kinds kinds;
    VEC(uint8_t) of_waker; /* 0 until it is asked for */
    VEC(struct ending) endings;
    VEC(struct gil_wait) gil_waits; /* by start */
    struct id_map last_try;         /* by a wait that timed out */
};

/* As wait_kinds_init(). Deinit is safe on zeroed blames, and after init failed. */
MUST_CHECK struct error *blames_init(struct blames *blames, const struct profile *profile);
void blames_deinit(struct blames *blames);

struct blame blame_for(struct blames *blames, const struct wait *wait);
