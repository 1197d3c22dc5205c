/* Which part of a thread's stack to read at its next sample, learnt from what earlier walks wanted.
 *
 * The thread that reads cannot unwind: that needs the pipeline's state, and would take too long. A
 * wrong hint costs only a cut stack, from which the next hint learns. */
#pragma once

#include "unwind/frames.h"
#include "unwind/snapshot.h"

/* Zeroed, it reads nothing. */
struct stack_hint {
    /* On the stack that the thread runs on. */
    uint64_t nearest, depth; /* the least and the most that was wanted above sp */
    uint64_t top;            /* where that stack ends, or 0 */
    /* On the stack that a signal handler has left for one of its own. */
    uint64_t other_start, other_end;
    /* On whichever stack the frame pointers lead to, as from Go's system stack to a goroutine's. */
    uint64_t switched_size;
};

/* Returns whether the walk wanted more than the copy. */
bool stack_hint_learn(struct stack_hint *hint, const struct unwound *stack);
/* The ranges to read for one sample. Returns how many there are. */
enum { HINTED_RANGES = 3 };
size_t stack_hint_ranges(const struct stack_hint *hint, const struct held_thread *thread,
                         struct memory_range ranges[HINTED_RANGES]);
