/* Puts the work of a pool's threads under the call that gave it to them.
 *
 *     worker   start_thread ; gomp_thread_start ; body ; ...
 *     becomes  main ; solve ; GOMP_parallel     ; body ; ...
 *
 * sightings.h tells which call that was. A worker's time without work stays where it is. */
#pragma once

#include "analysis/pools/libraries.h"
#include "analysis/times/cpu_clock.h"

struct joined_samples {
    uint64_t unseen; /* samples of work that stay, since no caller was seen with them */
    uint64_t moved;
    uint64_t drawn; /* of those, where the callers changed faster than their samples came */
    unsigned roles; /* a bit for each kind of pool that they were of */
};

/* Changes the stacks of the samples and of the profile's waits, whose locations have names. */
MUST_CHECK struct error *pools_join(struct profile *profile, const struct pool_roles *roles,
                                    sample_vec *samples, struct joined_samples *joined);
/* Says so in the profile's warnings, if there was such work. */
MUST_CHECK struct error *pools_warn_of_joining(struct profile *profile,
                                               const struct joined_samples *joined);
