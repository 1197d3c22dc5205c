/* Why counted cost can be in no sample. Such cost has the stack [unsampled];[CAUSE]. */
#pragma once

#include "profile/profile.h"

enum gap_cause { GAP_SHORT_THREADS, GAP_LOST, GAP_KERNEL, GAP_THROTTLED, GAP_OTHER, GAP_CAUSES };

/* A piece of such cost, and the time that it is spread over, which is never 0. */
struct unsampled_piece {
    struct sample sample;
    uint64_t from, length;
};

typedef VEC(struct unsampled_piece) unsampled_pieces;

const char *gap_cause_marker(enum gap_cause cause);
/* Of the part of a gap that neither lost samples nor the lengths of threads explain. */
enum gap_cause gap_cause_of_rest(const struct profile *profile, uint32_t event);
/* The whole stack, where a weighting cannot tell the cause but by how `event` was sampled. */
MUST_CHECK struct error *unsampled_stack_of(struct profile *profile, uint32_t event,
                                            uint32_t *stack);
/* Whether a frame's name is [unsampled] or one of its causes. */
bool unsampled_has_marker(const char *name);
