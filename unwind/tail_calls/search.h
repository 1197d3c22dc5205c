/* Which functions ran between a call and the frame that is on the stack under it.
 *
 * The call entered one function, which has not returned. If the frame is of another, jumps led
 * there. Functions and their jumps make a graph, whose paths end at the frame's function, or at a
 * jump that may lead anywhere. A function is restored only if it lies on every such path: in graph
 * theory, the dominators of the end. So the call's own target mostly is, and of two alternatives
 * neither. Following only the likeliest path would restore more, and now and then a false frame. */
#pragma once

#include "unwind/frames.h"

typedef VEC(struct unwound_frame) frame_vec;

/* Appends them, outermost first. Each has an address in the jump that left it or, if several may
 * have, its first. `by_name` tells that the answer rests on which libraries the process has. */
MUST_CHECK struct error *tail_calls_search(const address_space *space,
                                           const struct unwound_frame *caller,
                                           const struct unwound_frame *callee, frame_vec *restored,
                                           bool *by_name);
