/* Gives unwound stacks their ids in a profile. A thread's stack mostly differs from its last one
 * only near the leaf, so the ids of the outer frames are used again. */
#pragma once

#include "unwind/walk.h"

struct known_frame {
    struct unwound_frame frame;
    uint32_t stack;
    uint32_t path; /* a hash of the addresses from the root to here */
};

struct known_stack {
    VEC(struct known_frame) frames; /* root first */
    enum stack_end end;
};

/* Zeroed, it is ready. Threads share the slots. */
struct stack_ids {
    struct known_stack last[256];
    struct shortcut *shortcuts; /* a cache of frames that any thread has had */
};

MUST_CHECK struct error *stack_ids_find(struct stack_ids *ids, struct modules *modules,
                                        uint32_t thread, const struct unwound *unwound,
                                        uint32_t *stack);
/* Forgets every id, as a new profile requires, and frees the memory. */
void stack_ids_clear(struct stack_ids *ids);
