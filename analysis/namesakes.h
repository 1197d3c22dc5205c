/* Tells apart the functions of one name by the ends of their source files' paths. Only the end of a
 * path is the same wherever a program was built or installed. */
#pragma once

#include "analysis/call_graph.h"

/* Gives a `place` and a `label` to each of the graph's routines. */
MUST_CHECK struct error *namesakes_label(struct call_graph *graph);

/* Whether the text is "NAME (PLACE)" with an end of the routine's path. If so, it stores the length
 * of NAME. */
bool routine_is_placed_by(const struct routine *routine, const char *text, size_t *name_length);
/* For namesakes of two recordings, whether each is in the other's place. */
bool routines_share_place(const struct routine *a, const struct routine *b);

/* The last `parts` parts of a path, or all if it has fewer. */
const char *path_end(const char *path, size_t parts);
/* By their last bytes first, so that paths with the same end are neighbours. */
int compare_path_ends(const char *a, const char *b);
