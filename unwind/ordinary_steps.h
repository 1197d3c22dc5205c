/* Nearly all steps of a walk go by a rule over sp or fp, within the copy of the stack, to a true
 * return address. This takes those as walk.c would, without its questions, and stops in front of
 * any other. */
#pragma once

#include "unwind/call_paths.h"

struct ordinary_walk {
    const address_space *space;
    struct memory_bytes copy;
    struct call_paths *paths; /* only for a walk from the leaf; may be NULL */
    /* Where it stands, before and after. */
    uint64_t ip, sp, fp;
    bool returned_to;
};

/* Appends the frames that it leaves. If it sets `out->callers`, the stack is whole. */
MUST_CHECK struct error *take_ordinary_steps(struct ordinary_walk *walk, struct unwound *out);
