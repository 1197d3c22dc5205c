/* Whether a thread's loop seems to keep step with the sampler.
 *
 * Its samples then stay under the same callers, or go round a few, for long. So do those of a
 * thread that really stays there, and nothing tells the two apart but another period. A change of
 * period does the second kind no harm, and is asked for ever more seldom while it makes no
 * difference. Samples that creep through a loop are nearly as bad, so a period is also left if they
 * move under half as much as with the other.
 *
 * The parts of a loop may also call many different things. Then only the outer callers stay, and
 * the period is kept under which the samples have fewer of those in common. */
#pragma once

#include "profile/profile.h"

enum { LOCKSTEP_LAGS = 4 }; /* the longest loop that is noticed, in periods */

struct lockstep_trail {
    uint32_t places[LOCKSTEP_LAGS]; /* of the last samples, the latest first */
    uint8_t moves[LOCKSTEP_LAGS];   /* how often a sample was elsewhere than that earlier one */
};

/* A trunk is the stack that every other sample of a window has in common. */
struct lockstep_trunks {
    uint32_t present, last;
    uint32_t other; /* the last under the other period; 0 once it has been compared */
    uint32_t best;  /* one that was shorter than the other period's */
    uint8_t waited, patience;
};

/* One thread's. Zeroed, it is ready. */
struct lockstep {
    uint64_t period;
    struct lockstep_trail callers;
    struct lockstep_trail lines; /* of the instruction cache; a loop may call nothing */
    struct lockstep_trunks trunks;
    uint8_t seen;               /* samples in this window */
    uint8_t waited, patience;   /* in windows */
    uint8_t steps, other_steps; /* how much the last window moved, with this period and the other */
};

/* Takes a sample, and returns whether the period should change. */
bool lockstep_see(struct lockstep *lockstep, const struct profile *profile, uint64_t period,
                  uint32_t callers, uint64_t ip);
