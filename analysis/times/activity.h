/* When each task was sampled, in little memory: [unsampled] is placed in time by it.
 *
 * A task's samples are joined into runs. A run may last a small fraction of the task's age, so a
 * short recording has one for each sample, and their number then grows with the logarithm. */
#pragma once

#include "profile/profile.h"

struct sample_run {
    uint64_t from, to; /* the times of its first and its last sample */
    uint64_t weight;
    uint64_t dropped, on_other_cpus; /* of that weight, by the filters */
    uint32_t task;
    uint16_t event;
};

struct open_run {
    uint64_t first_time;
    size_t end; /* the place after it in `runs`; 0 if the task has none */
};

typedef VEC(struct open_run) open_runs;

/* Zeroed, it is empty. */
struct activity {
    VEC(struct sample_run) runs;
    VEC(open_runs) open; /* by event, then by task */
};

MUST_CHECK struct error *activity_add(struct activity *activity, const struct sample *sample,
                                      bool dropped, bool on_other_cpu);
void activity_deinit(struct activity *activity);
