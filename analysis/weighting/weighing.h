/* What a weighting works on, and what that of elapsed time finds beside its samples. */
#pragma once

#include "analysis/weighting/cpu_clock.h"

#define IDLE_NAME "[idle]"

struct parallelism {
    uint64_t elapsed, cpu_time;
    u64_vec histogram; /* for how long 0, 1, 2 ... threads ran */
};

static inline double parallelism_mean(const struct parallelism *parallelism)
{
    return parallelism->elapsed ? (double)parallelism->cpu_time / (double)parallelism->elapsed : 0;
}

/* What both weightings start from, and where their samples go. */
struct weighing {
    struct profile *profile; /* gains markers, and a thread for [idle] */
    struct cpu_clock clock;
    sample_vec *samples; /* of the clock's event, each recording's together */
    uint16_t event;      /* of the new samples */
    struct sample_sink sink;
    struct time_range window; /* that the figures beside the samples are of */
};
