/* What one call of a function costs: the weight of the samples in or below it, over its count of
 * `calls:FUNCTION`. Inlined copies escape the count, so their samples are left out too.
 *
 * Where measuring begins or ends in a thread's life, a call may be under way. The samples then have
 * only a part of it, and the count all or nothing. */
#pragma once

#include "analysis/counts/count_table.h"

struct call_cost {
    const char *function; /* as the event has it */
    uint64_t calls;
    double each, margin; /* in the unit of the view's weights; the margin covers such calls too */
    bool is_unknown;     /* as many may have been under way as were counted */
};

typedef VEC(struct call_cost) call_costs;

bool profile_counts_calls(const struct profile *profile);
/* One for each such event with an exact count above 0. There are none if the filter leaves out
 * samples that the counts cannot leave out. */
MUST_CHECK struct error *call_costs_find(const struct view *view, const struct count_table *counts,
                                         call_costs *costs);
/* Appends it as a sentence, with the raw name. */
void call_cost_describe(const struct call_cost *cost, const struct view *view, struct buffer *out);
