/* Gives unwound stacks their ids in a profile. A thread's stack mostly differs from its last one
 * only near the leaf, so the ids of the outer frames are used again. The frames that tail calls
 * removed are put back here, where only the new part of a stack costs anything. */
#pragma once

#include "ingest/modules.h"
#include "unwind/call_paths.h"
#include "unwind/tail_calls/tail_calls.h"

struct known_frame {
    struct unwound_frame frame;
    uint32_t stack;
    uint32_t path; /* a hash of the addresses from the root to here */
};

struct known_stack {
    VEC(struct known_frame) frames; /* root first */
    enum stack_end end;
    uint32_t thread;
};

/* Zeroed, it needs only an output. */
struct stack_ids {
    struct modules *modules;
    const struct unwind_module *kernel;
    struct profile *profile;
    struct known_stack last[256]; /* threads share them */
    struct shortcut *shortcuts;   /* a cache of frames that any thread has had */
    struct tail_calls tail_calls;
    struct call_paths paths; /* for the unwinder, which leaves its trail there */
};

/* `space` may be NULL if no frame is `in_call`. */
MUST_CHECK struct error *stack_ids_find(struct stack_ids *ids, uint32_t thread,
                                        const address_space *space, const struct unwound *unwound,
                                        uint32_t *stack);
/* Forgets every id, and goes on in this profile. */
void stack_ids_set_output(struct stack_ids *ids, struct modules *modules, struct profile *profile);
void stack_ids_deinit(struct stack_ids *ids);
