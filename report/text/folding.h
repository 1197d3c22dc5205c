/* Which frames of a long chain of calls a report can leave out with the least loss. */
#pragma once

#include "analysis/tree.h"

/* Whether it is one of those that start every process or thread, such as _start. */
bool is_start_up(const char *function);

enum fold { FOLD_NONE, FOLD_START_UP, FOLD_KERNEL, FOLD_OUTER };

struct chain_link {
    const struct node *node;
    enum fold fold;
};

/* Sets the folds of a chain that is given from its outermost frame on. Start-up and kernel frames
 * go first. The innermost frames of each program or library always stay: they say what it wanted.
 */
void fold_chain(const struct call_graph *graph, struct chain_link *links, size_t count);
