/* The one rule for a PATTERN: if it equals a function's name it is taken literally, and otherwise
 * it is a POSIX extended regular expression, unanchored. */
#pragma once

#include "analysis/call_graph.h"

/* Sets a flag for each routine. If none matches, a warning says so and offers the nearest names. */
MUST_CHECK struct error *pattern_match(const struct call_graph *graph, const char *pattern,
                                       flag_vec *matches, struct warnings *warnings);
/* The same, but that is an error. */
MUST_CHECK struct error *pattern_require(const struct call_graph *graph, const char *pattern,
                                         flag_vec *matches);
