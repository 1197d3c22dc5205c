/* How long a thread can have run in a range of time, by all that a recording knows of when it did
 * not: its rests, its states under --off-cpu, and pauses. [unsampled] is placed by this. */
#pragma once

#include "profile/profile.h"

struct awake {
    const struct profile *profile;
    VEC(struct thread_rest) rests; /* by thread, then by time */
    id_vec first;                  /* by thread, and then the end */
};

/* Deinit is safe on a zeroed one, and after init failed. */
MUST_CHECK struct error *awake_init(struct awake *awake, const struct profile *profile);
void awake_deinit(struct awake *awake);
uint64_t awake_time(const struct awake *awake, uint32_t thread, uint64_t from, uint64_t to);
