/* Makes the samples add up to the counts, so that every share is one of the whole cost.
 *
 * What gaps.h finds missing joins the aggregate as the stack [unsampled];[CAUSE], with weight but
 * no samples, so that outputs need not know of it. Where the aggregate keeps samples, it comes in
 * pieces that are spread over the thread's life. Samples that weigh more than their threads'
 * counts, and those of bursts, are scaled to the counts. */
#pragma once

#include "analysis/aggregate.h"
#include "analysis/unsampled/causes.h"

/* Comes after the last sample has been flushed, and before the call graph is made. Counts do not
 * say on which CPU a thread ran, so a filter of CPUs keeps as much of a thread's gap as of its
 * samples. `in_kernel`, unless NULL, gets a copy of the pieces of [kernel]. */
MUST_CHECK struct error *unsampled_add(struct profile *profile, struct aggregate *aggregate,
                                       unsampled_pieces *in_kernel);
