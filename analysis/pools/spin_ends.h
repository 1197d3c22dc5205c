/* For whom a thread spun in a pool or in MPI, for the critical path. No wake-up says so, but the
 * samples do: whoever ends the wait is still at work, while the rest of the team has begun to spin
 * too. Elsewhere, nothing tells which threads are a team. */
#pragma once

#include "analysis/pools/spinning.h"

struct spin_end {
    uint32_t thread, waker;
    uint64_t time; /* of the spinning sample */
    uint8_t team;  /* STACK_IN_POOL or STACK_IN_MPI */
    bool is_brief; /* the one before it was of work */
};

/* By thread, then by time. */
typedef VEC(struct spin_end) spin_ends;

/* The samples are in time order. */
MUST_CHECK struct error *spin_ends_find(const struct profile *profile, const sample_vec *samples,
                                        const struct spinning *spinning, spin_ends *ends);
/* The thread's last one before the time, or NULL. */
const struct spin_end *spin_end_before(const spin_ends *ends, uint32_t thread, uint64_t time);
