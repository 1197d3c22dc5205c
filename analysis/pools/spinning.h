/* Which samples are of a thread that waits without leaving its CPU, as OpenMP's do by default.
 *
 * A spin loop yields, or has the CPU's instruction for a pause. That takes many cycles, so nearly
 * all the loop's samples fall just behind it. In a pool's library, a function that is seen to do
 * either is a wait as a whole, and so is a worker's loop. The instruction is read from the file, if
 * that is still there. MPI's calls that wait poll in many ways, and are known by their names; what
 * copies data in them is work. */
#pragma once

#include "analysis/times/cpu_clock.h"
#include "symbols/symbolize_options.h"

enum { STACK_SPINS = 1 << 0, STACK_IN_POOL = 1 << 1, STACK_IN_MPI = 1 << 2 };

/* Zeroed, nothing spins. */
struct spinning {
    VEC(uint8_t) of_stack;
};

/* Once the locations have names. It looks only at the stacks of `samples`. */
MUST_CHECK struct error *spinning_find(const struct profile *profile, const sample_vec *samples,
                                       const struct symbolize_options *symbols,
                                       struct spinning *spinning);

static inline bool sample_spins(const struct spinning *spinning, const struct sample *sample)
{
    return sample->stack < spinning->of_stack.len &&
           spinning->of_stack.at[sample->stack] & STACK_SPINS;
}
