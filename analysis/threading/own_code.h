/* Tells a program's own functions from those of the kernel, the C library and language runtimes,
 * through which every wait passes. */
#pragma once

#include "analysis/call_graph.h"

bool routine_is_own(const struct routine *routine);

/* Remembers the answers for one graph. Zeroed but for that, it is ready. */
struct own_calls {
    const struct call_graph *graph;
    id_vec of_call;
};

/* Stores the innermost call at or above `call` that is the program's own and has a name. Failing
 * that, it is a nameless one of its own, or a library's, or the outermost; for a root it is NO_ID.
 */
MUST_CHECK struct error *own_call_of(struct own_calls *own, uint32_t call, uint32_t *found);
void own_calls_deinit(struct own_calls *own);
