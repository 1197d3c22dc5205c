/* A thread's Python frames, and the calls of the eval function that run them.
 *
 * Each call of _PyEval_EvalFrameDefault keeps a structure on the C stack, which the thread's state
 * leads to: a _PyCFrame up to 3.11, and an entry frame from 3.12. Its address tells which native
 * frame a run of Python frames belongs in, and that the state is this thread's at all. */
#pragma once

#include "unwind/runtimes/python/code.h"

/* The `take` of a capture whose settings are a struct python_build. */
void python_take(const void *settings, const struct held_thread *thread, struct snapshot *snapshot);

struct eval_call {
    uint64_t anchor; /* its structure on the C stack; 0 if the frames were cut before that */
    size_t end;      /* its frames are those from the end of the call before it */
};

/* Both lists go from the leaf outwards. Zeroed, it is empty. */
struct python_stack {
    VEC(struct python_frame) frames;
    VEC(struct eval_call) calls;
    uint64_t spare_anchor; /* in 3.10, one more above those of `calls`, or 0 */
    size_t thrown_through; /* how many of the first frames may be those that a throw() has passed */
    bool is_whole;
    bool is_own; /* it is known to be this thread's, whether or not the native frames reach it */
};

/* Replaces `stack` with what python_take() found, if it has run. It fetches nothing more. */
MUST_CHECK struct error *python_read_stack(const struct python_build *build,
                                           const struct memory_bytes *copy,
                                           const struct snapshot *snapshot,
                                           struct python_stack *stack);
