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
    uint64_t first_time; /* of the task */
    uint64_t until;      /* it takes the samples before this time; 0 if the task has no run */
    size_t place;        /* in `runs` */
};

typedef VEC(struct open_run) open_runs;

/* Zeroed, it is empty. */
struct activity {
    VEC(struct sample_run) runs;
    VEC(open_runs) open; /* by event, then by task */
};

MUST_CHECK struct error *activity_start_run(struct activity *activity, const struct sample *sample);
void activity_deinit(struct activity *activity);

static inline bool activity_goes_on(const struct activity *activity, const struct sample *sample)
{
    if (sample->event >= activity->open.len || sample->task >= activity->open.at[sample->event].len)
        return false;
    const struct open_run *open = &activity->open.at[sample->event].at[sample->task];
    return sample->time < open->until && sample->time >= activity->runs.at[open->place].to;
}

MUST_CHECK static inline struct error *activity_add(struct activity *activity,
                                                    const struct sample *sample, bool dropped,
                                                    bool on_other_cpu)
{
    if (!activity_goes_on(activity, sample))
        TRY(activity_start_run(activity, sample));
    struct sample_run *run =
        &activity->runs.at[activity->open.at[sample->event].at[sample->task].place];
    run->to = sample->time;
    run->weight += sample->weight;
    run->dropped += dropped ? sample->weight : 0;
    run->on_other_cpus += on_other_cpu ? sample->weight : 0;
    return NULL;
}
