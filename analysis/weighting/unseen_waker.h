/* An event loop that a timer has woken finds a worker's result without being woken for it, so no
 * wake-up shows that link. It shows in that the worker stops while the loop is awake, and that it
 * or another of its pool wakes the loop from the same wait at other times. */
#pragma once

#include "analysis/weighting/stretches.h"

/* `stretch` is the loop's single wait, after which it was awake `until` then. Returns the wait with
 * which the last such worker stopped, or NULL. */
const struct wait *unseen_waker_stop(struct stretches *stretches, const struct stretch *stretch,
                                     uint64_t until);
