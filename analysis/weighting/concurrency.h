/* How many threads ran at the moment of each sample, from the samples alone.
 *
 * A sample stands for the time on its CPU since the one before, its cover. The number of threads
 * that run at a moment is the number of covers over it. A thread that runs in slices far shorter
 * than the period has gaps between its samples although it is never gone for long, so a cover that
 * follows a short gap is thinned out over it: two threads that take turns then add up to one.
 *
 * A burst looks at all CPUs at once, so there its samples simply add up to the number of threads.
 *
 * A thread that spins counts as waiting. It gets only the time in which no other works. */
#pragma once

#include "analysis/pools/spinning.h"

typedef VEC(float) float_vec;

/* Stores, for each of the samples, the part of its CPU time that is its share of elapsed time: 1
 * when it ran alone, 1/4 beside three others. Samples of different recordings never share. Those of
 * one recording lie together, and are put in time order. */
MUST_CHECK struct error *concurrency_find(const struct profile *profile,
                                          const struct cpu_clock *clock,
                                          const struct spinning *spinning, sample_vec *samples,
                                          float_vec *parts);
