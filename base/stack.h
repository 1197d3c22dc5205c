/* What is known about a call stack besides its addresses. The unwinder finds it, the profile stores
 * it, and reports show it. Recordings store these numbers, so new values go at the end. */
#pragma once

#include "base/util.h"

/* Why unwinding stopped. These are also the ids of the roots of the profile's stack tree. */
enum stack_end {
    STACK_WHOLE,
    STACK_INFERRED, /* it reached the root through frames that were not in the sample itself */
    STACK_CUT,      /* the input does not say why */
    STACK_CUT_COPY,
    STACK_CUT_NO_TABLE,
    STACK_CUT_NO_MAPPING,
    STACK_CUT_BAD_FRAME,
    STACK_CUT_DEPTH,
    STACK_CUT_NO_REGISTERS,
    STACK_CUT_ABI,
    STACK_CUT_NOT_RECORDED,
    STACK_CUT_DAMAGED,
    STACK_CUT_FRAME_POINTERS,
    STACK_CUT_WAIT_UNSEEN,
    STACK_CUT_INTERPRETER, /* it lacks frames of a language runtime, not always the outermost */
    STACK_CUT_EMPTY_COPY,  /* the page at sp was not in memory: untouched, or gone in execve */
    STACK_ROOTS = 32
};

enum { MAX_STACK_DEPTH = 16384 };

static inline bool stack_end_is_cut(enum stack_end end)
{
    return end >= STACK_CUT;
}

/* How a frame came to be known. */
enum provenance {
    FRAME_SEEN,      /* by an unwind rule, from the sample's own copy of the stack */
    FRAME_GUESSED,   /* by frame pointers or by reading the code, where there was no rule */
    FRAME_READ_LIVE, /* from the thread's memory, after the sample */
    FRAME_TAIL_CALL, /* a jump had removed it from the stack */
    PROVENANCES
};

/* Whether outputs mark the frame as inferred. */
static inline bool provenance_is_inferred(enum provenance provenance)
{
    return provenance == FRAME_GUESSED || provenance == FRAME_READ_LIVE;
}
