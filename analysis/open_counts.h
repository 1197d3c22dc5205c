/* Stands in for the counts that an unfinished recording lacks: the totals, and those of the threads
 * that still ran. [unsampled] and --latency need both, or else would take the CPU time that no
 * sample saw for idle time.
 *
 * Such a thread's count is the weight of its samples, or under --off-cpu the time that it ran.
 * There is no estimate for an event that has neither, or only samples that leave out the kernel. */
#pragma once

#include "analysis/aggregate.h"

/* Appends to the profile's counts. They are no measurements, so take them out before any output. */
MUST_CHECK struct error *open_counts_estimate(struct profile *profile,
                                              const struct aggregate *aggregate);
