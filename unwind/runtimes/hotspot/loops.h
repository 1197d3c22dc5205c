/* Which scopes can tell whose a loop of an nmethod is.
 *
 * Under the Serial and Parallel collectors a counted loop has no safepoint, and the next one may be
 * that of any later method. But the checks that were hoisted out of the loop come just before it,
 * with its scope. C2 also splits a loop into as many as four, of which each takes over the counter
 * of the last; that tells them from the next loop of the source. */
#pragma once

#include "unwind/runtimes/hotspot/scan.h"

/* For the instructions from `offset` to the next item's. Each scope may be 0. */
struct loop_scopes {
    uint32_t offset;
    bool is_bare;       /* the loop has no scope inside it */
    bool follows_check; /* `own` is a check just before it */
    uint32_t own;       /* inside it, or else before it with no other loop between */
    uint32_t poll;      /* of the innermost loop around it that has one */
    uint32_t before;    /* the last on a way to it */
};

typedef VEC(struct loop_scopes) loop_list;

/* `entry` is an instruction near the code's start. The list gets at least one item. */
MUST_CHECK struct error *loops_read(loop_list *loops, const struct vm *vm, const struct code *code,
                                    uint64_t entry);
