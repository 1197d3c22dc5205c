/* When a lock's holder took it. Nothing records that, unless it had to wait. But it had the lock
 * when the waiter came, and so most likely throughout the call that it was then in: the one that
 * its stack no longer has when it lets go. */
#pragma once

#include "analysis/times/cpu_clock.h"
#include "analysis/weighting/stretches.h"

struct lock_wait {
    const struct wait *wait;
    uint32_t holder;
    uint64_t earliest; /* it looks no further back */
};

/* At most the wait's start. Where stacks do not tell, it assumes that the waiter came halfway. */
uint64_t lock_hold_start(const struct stretches *stretches, const sample_vec *samples,
                         struct lock_wait lock);
