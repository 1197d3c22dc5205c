/* The one rule for a PATTERN. The first of these that applies decides what it selects:
 *
 * 1. A marker, such as [cut] or [unsampled]: that marker alone, whether or not it has samples.
 * 2. An operator's name, such as operator[] or Map::operator(): the functions of that name, or
 *    whose name ends in it after "::". There may be none.
 * 3. The name of a function, short, full or as linked.
 * 4. The end of such names, after "::" or ".". Either may be followed by " (FILE)", the end of the
 *    path of a static or interpreted function.
 * 5. Otherwise it is a POSIX extended regular expression, unanchored, over the names as shown.
 *    It never selects [unsampled] or its causes. */
#pragma once

#include "analysis/call_graph.h"

/* `matches` gets a flag for each routine, and then one for [cut]. If nothing matches, a warning
 * says so and offers the nearest names; another says what an expression has matched. */
MUST_CHECK struct error *patterns_match(const struct call_graph *graph, const string_vec *patterns,
                                        flag_vec *matches, struct warnings *warnings);
/* The same for one pattern, but no match is an error. */
MUST_CHECK struct error *pattern_require(const struct call_graph *graph, const char *pattern,
                                         flag_vec *matches);

/* Sets `splits` if it names one overload or instance, which a short name has merged with others. */
MUST_CHECK struct error *pattern_splits_routine(const struct call_graph *graph, const char *pattern,
                                                bool *splits);

static inline bool matches_cut(const flag_vec *matches)
{
    return *vec_last(matches);
}
