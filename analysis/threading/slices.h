/* Lays each thread's samples and waits out in time, one after another, for a trace.
 *
 * Waits have exact times. A sample stands for CPU time, which may have been many short runs between
 * them. So samples are laid out on the thread's own clock, which stands still in a wait, and the
 * waits are then cut in. Each function keeps the time that a report gives it.
 *
 *     own clock   aaaabbbb              real time   aa....a..abb.......bb */
#pragma once

#include "analysis/threading/timeline.h"

struct slice {
    uint32_t thread, stack;
    uint64_t from, to;
    const struct wait *wait; /* NULL while it ran */
};

typedef VEC(struct slice) slice_vec;

/* Sorted by thread and time. `timeline` is of the same view, and gives the range. */
MUST_CHECK struct error *slices_lay_out(const struct view *view, const struct timeline *timeline,
                                        slice_vec *slices);
