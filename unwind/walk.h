/* Walking a user stack: a pure function of registers, stack memory and an address space. */
#pragma once

#include "unwind/call_paths.h"
#include "unwind/fp_chain.h"
#include "unwind/step.h"

struct user_state {
    const address_space *space;
    struct registers registers;
    const uint8_t *stack; /* starts at sp */
    size_t stack_size;
    struct snapshot *snapshot;       /* for the rest of the stack; may be NULL */
    struct memory_reader code;       /* for generated code; its `read` may be NULL */
    struct fp_chain chain;           /* may be empty */
    const struct step_hook *stepper; /* may be NULL */
    struct call_paths *paths;        /* may be NULL */
};

/* What walks keep between them. Zeroed, it is ready. */
struct walker {
    struct libunwind_walker *libunwind;
    bool only_libunwind; /* libunwind takes every step that it can, as a check on the fast path */
};

void walker_deinit(struct walker *walker);

/* Appends the frames, of which there are none if the instruction is in no mapping, and says why
 * they end. */
MUST_CHECK struct error *walk_stack(struct walker *walker, const struct user_state *state,
                                    struct unwound *out);
