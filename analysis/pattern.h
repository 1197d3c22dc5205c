/* The one rule for a PATTERN: if it equals a function's name it is taken literally, and otherwise
 * it is a POSIX extended regular expression, unanchored. */
#pragma once

#include "analysis/view.h"

/* Sets a flag for each routine. If none matches, a note says so and offers the nearest names. */
MUST_CHECK struct error *pattern_match(const struct view *view, const char *pattern,
                                       flag_vec *matches, const struct notes *notes);
/* The same, but that is an error. */
MUST_CHECK struct error *pattern_require(const struct view *view, const char *pattern,
                                         flag_vec *matches);
