/* The search in a call tree or a flame graph. Its matches come heaviest first. */
#pragma once

#include "report/terminal/panes/pane.h"

/* For PRESS_SEARCH, 'n' or 'N': moves `rank` among the matches, stores that one's node or NO_ID,
 * and tells the user how many there are and what they cost together. */
MUST_CHECK struct error *tree_search(struct scene *scene, const struct keyed_tree *keyed,
                                     uint32_t key, uint32_t *rank, uint32_t *node);
