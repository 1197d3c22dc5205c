/* The direct callers and callees of one function. As with --parent, a sample belongs to the
 * function's innermost frame, so these are the first levels of `report -p FUNCTION -g`. */
#pragma once

#include "analysis/view.h"

struct neighbour {
    uint32_t routine; /* NO_ID for [cut] */
    uint64_t weight;
};

typedef VEC(struct neighbour) neighbour_vec;

/* Zeroed, it is ready for one view. */
struct neighbours {
    neighbour_vec callers, callees; /* heaviest first */
    u64_vec own, below;             /* by call */
};

/* Replaces the two lists. It costs one pass over the calls. */
MUST_CHECK struct error *neighbours_find(struct neighbours *neighbours, const struct view *view,
                                         uint32_t routine);
void neighbours_deinit(struct neighbours *neighbours);
