/* --parent: a sample belongs to the innermost frame that matches, so it counts exactly once. */
#pragma once

#include "analysis/view.h"

struct rollup_leaf {
    uint32_t routine;
    struct cost cost;
};

struct rollup_parent {
    const char *name;
    uint32_t routine; /* NO_ID for [other], [cut] and [unsampled] */
    struct cost cost;
    uint64_t inclusive;             /* its weight with that of the matches inside it */
    VEC(struct rollup_leaf) leaves; /* where the cost was spent, most first */
};

/* Matching functions, most first; then [other]; then [cut] and [unsampled] if they have any cost.
 */
struct rollup {
    VEC(struct rollup_parent) parents;
    id_vec parent_of_call; /* NO_ID for a call whose parent has no samples */
    id_vec match_of_call;  /* the innermost matching call at or above it, or NO_ID */
    bool matches_only;     /* outputs leave out those three */
};

/* What one parent costs in one thread. */
struct thread_part {
    uint32_t thread, parent;
    struct cost cost;
    struct cost whole; /* the thread's */
};

typedef VEC(struct thread_part) thread_parts;

/* Deinit is safe on a zeroed rollup, and after init failed. */
MUST_CHECK struct error *rollup_init(struct rollup *rollup, const struct view *view,
                                     const string_vec *patterns, struct warnings *warnings);
void rollup_deinit(struct rollup *rollup);

static inline bool rollup_shows(const struct rollup *rollup, size_t parent)
{
    return !rollup->matches_only || rollup->parents.at[parent].routine != NO_ID;
}

/* Costliest thread first, and within it in the order of the parents. */
MUST_CHECK struct error *rollup_by_thread(const struct rollup *rollup, const struct view *view,
                                          thread_parts *parts);
