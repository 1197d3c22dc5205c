/* Each thread's waits in time order, as the walk along the critical path needs them. */
#pragma once

#include "analysis/weighting/wait_blame.h"

#define LEAST_LOOK_BACK (10 * NS_PER_MS)

enum { INCIDENTAL = 50 }; /* waits that take under one part in so many of a thread's time */

struct blocked_time {
    uint64_t all, on_others;
    uint64_t on_locks; /* of that */
};

/* One wait, or the sums that share a span. */
struct stretch {
    uint64_t from, to;
    uint32_t first, count;             /* in `order` */
    uint64_t links;                    /* how many of its waits lead to another thread */
    uint64_t own;                      /* its span less the time blocked in those */
    struct blocked_time before, until; /* from the thread's start */
    uint64_t on_path;                  /* of that, for sums */
    bool guessed, has_birth;
};

struct stretches {
    const struct profile *profile;
    struct blames blames;
    id_vec order; /* the waits, by thread and time */
    VEC(struct stretch) all;
    id_vec first; /* by thread, and then the end */
};

/* It is zeroed at first, and needs deinit after a failure too. */
MUST_CHECK struct error *stretches_init(struct stretches *stretches, const struct profile *profile);
void stretches_deinit(struct stretches *stretches);

static inline const struct wait *stretches_wait(const struct stretches *stretches, size_t place)
{
    return &stretches->profile->waits.at[stretches->order.at[place]];
}

/* The thread that the path moves to at the end of the wait, or NO_ID. */
uint32_t stretches_link_of(struct stretches *stretches, const struct wait *wait);
bool stretches_is_for_lock(struct stretches *stretches, const struct wait *wait);
bool stretches_is_summed(const struct stretches *stretches, const struct stretch *stretch);
/* A thread's last stretch that starts before the time, or NULL. */
struct stretch *stretches_before(const struct stretches *stretches, uint32_t thread, uint64_t time);
/* Whether its thread has hardly waited for others, beside the time that it was not blocked: in this
 * stretch and for long before. `start` is the recording's. */
bool stretches_is_incidental(struct stretches *stretches, const struct stretch *stretch,
                             uint64_t start);
