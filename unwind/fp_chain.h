/* The kernel's walk along frame pointers. It cannot tell a frame pointer from data, and passes over
 * the caller of any function that has none, so each link is checked against the unwind tables. */
#pragma once

#include "unwind/frames.h"

/* The user part of the kernel's walk along frame pointers: the instruction, then its callers. */
struct fp_chain {
    const void *words;
    size_t length;
};

/* Appends the frames of a chain that came without registers, all as they were recorded. */
MUST_CHECK struct error *walk_recorded_chain(const address_space *space, struct fp_chain chain,
                                             struct unwound *out);
/* Appends the callers in a chain, as far as each has a frame pointer to find the next by. */
MUST_CHECK struct error *walk_chain_callers(const address_space *space, struct fp_chain chain,
                                            struct unwound *out);
