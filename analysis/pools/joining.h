/* Puts the work of a pool's threads under the call that gave it to them.
 *
 *     caller   main ; solve ; GOMP_parallel     ; body ; ...
 *     worker   start_thread ; gomp_thread_start ; body ; ...
 *
 * The caller does a part of the work itself. So its samples show through which calls into the pool,
 * the gates, each body is reached, and when. A worker's sample takes the stack above the body from
 * the caller's last sample in such a gate: no other region can begin before the worker is done.
 * Where regions are shorter than the sampling period, that is a fair draw among their callers.
 *
 * A body that no caller was seen in stays where it ran, and so does a worker's time without work.
 */
#pragma once

#include "analysis/pools/libraries.h"
#include "analysis/times/cpu_clock.h"

/* Changes the stacks of the samples and of the profile's waits, whose locations have names. Stores
 * how many samples it has moved. */
MUST_CHECK struct error *pools_join(struct profile *profile, const struct pool_roles *roles,
                                    sample_vec *samples, uint64_t *moved);
