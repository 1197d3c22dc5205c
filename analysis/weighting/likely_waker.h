/* A guess at who ended a wait, for the critical path of a recording without wake-ups.
 *
 * A lock, a condition or a pipe is released by a thread that runs, and the samples show which
 * threads ran as the wait drew to its end. The one with the most of those last samples is taken.
 * There is no guess where a timer or a device could as well have done it: just after another thread
 * of the process came back from a sleep or from I/O; or in a wait with a timeout, unless the likely
 * thread's work ended with it. */
#pragma once

#include "analysis/times/cpu_clock.h"
#include "analysis/weighting/wait_kinds.h"

/* That thread's last sample within the wait, or NULL. The samples are in time order, and `wait` is
 * a single one among the profile's. */
const struct sample *likely_waker(struct wait_kinds *kinds, const sample_vec *samples,
                                  const struct wait *wait);
