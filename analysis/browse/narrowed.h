/* Another view of what has been loaded, as if it had been loaded with other options. Nothing is
 * read or named again: for another time, the samples that were kept are added up anew. */
#pragma once

#include "analysis/load.h"

/* It must not move. */
struct narrowed {
    struct view_options options;
    struct aggregate aggregate;
    struct call_graph graph; /* borrows all but the aggregate */
    struct view view;
};

/* If `options` has a filter on time, `loaded` has the same, or none and has kept its samples.
 * Deinit is safe on a zeroed struct, and after init failed. */
MUST_CHECK struct error *narrowed_init(struct narrowed *narrowed, const struct loaded *loaded,
                                       const struct view_options *options);
void narrowed_deinit(struct narrowed *narrowed);
