/* Keeps samples from the aggregate until the locations have names, which joining.h needs. Without
 * a pool's library in the profile, all pass straight through. */
#pragma once

#include "analysis/pools/libraries.h"
#include "analysis/times/cpu_clock.h"

/* Zeroed but for the first three fields, it is empty. */
struct held_samples {
    const struct profile *profile;
    struct sample_sink next;
    bool keeps_order; /* then it also holds the samples that are in no pool */
    struct pool_roles roles;
    VEC(bool) in_pool; /* by stack */
    sample_vec samples;
};

struct sample_sink held_samples_sink(struct held_samples *held);
/* Passes them on. */
MUST_CHECK struct error *held_samples_release(const struct held_samples *held);
void held_samples_deinit(struct held_samples *held);
