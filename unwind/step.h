/* Lets something other than the unwind tables take steps of a walk: a language runtime, whose
 * generated code has neither tables nor, perhaps, frame pointers. */
#pragma once

#include "unwind/arch/arch.h"
#include "unwind/frames.h"
#include "unwind/memory.h"

enum step_outcome {
    STEP_DECLINED, /* nothing was changed, and the walk goes on by its own rules */
    STEP_TAKEN,    /* this frame has been appended to `out`, as any number of frames */
    STEP_ENDED,    /* likewise, but it has no known caller: out->end says why */
};

/* A walk that stands at a frame which is not yet in `out`. */
struct step {
    /* A step that is taken replaces these with the caller's. */
    uint64_t ip, sp, fp;
    bool returned_to; /* ip is a return address */

    const struct registers *registers; /* all of them, if the frame was interrupted; else NULL */
    const struct mapping *mapping;     /* of ip; NULL if it is in none */
    struct stack_memory *memory;
    struct unwound *out;
    enum step_outcome outcome;
};

/* It is offered every frame of the user stack, leaf first. */
struct step_hook {
    struct error *(*step)(void *context, struct step *step);
    void *context;
};
