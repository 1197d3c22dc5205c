/* Whether --latency would rank a view's functions very differently, judged from a thinned store of
 * its samples, so that it costs a report next to nothing. */
#pragma once

#include "analysis/view.h"
#include "analysis/weighting/weighting.h"

/* The function that gains most. Shares are percentages of the time in which something ran. */
struct serial_hint {
    uint32_t routine; /* NO_ID if none gains enough */
    double cpu_share, elapsed_share;
};

MUST_CHECK struct error *serial_hint_find(const struct view *view, struct sample_store *store,
                                          struct serial_hint *hint);
