/* Holds each thread's samples against its count, to find the cost that they missed, and its cause.
 *
 * One thread says little if it is short: it may have no sample, or by luck far more than its share.
 * So threads are judged alone first, then those that are left together with others of their name,
 * and last all that are still left. A difference counts only where chance cannot explain it. */
#pragma once

#include "analysis/unsampled/causes.h"
#include "profile/profile.h"

struct thread_gap {
    uint64_t counted, sampled;
    uint64_t from, to; /* when it was counted; 0 if it was not */
    enum count_status status;
    bool settled;

    uint64_t missed, by_cause[GAP_CAUSES];
    double scale;    /* brings its samples to what was counted */
    double repeats;  /* how many threads' samples say no more than its own; at least 1 */
    bool overweight; /* they weigh more than chance or bursts can explain */
};

typedef VEC(struct thread_gap) thread_gaps;

/* Of all the samples of one event. */
struct sample_sums {
    uint64_t samples, weight;
    uint64_t in_bursts; /* of that weight */
    double squares;     /* of the weights */
};

/* `gaps` has an item for each of the profile's threads, zeroed but for `sampled`. It is emptied if
 * the event's counts cannot tell. */
MUST_CHECK struct error *gaps_find(const struct profile *profile, uint32_t event,
                                   const struct sample_sums *sums, thread_gaps *gaps);
