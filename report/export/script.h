/* Samples as text in the layout of `perf script`, and a dump of all else that a recording holds. */
#pragma once

#include "analysis/view.h"

struct script_options {
    bool hide_chains, show_pid, nanoseconds;
    bool dump;
};

/* The aggregate must have kept its samples. */
MUST_CHECK struct error *script_write(const struct view *view, const struct script_options *options,
                                      FILE *out);
