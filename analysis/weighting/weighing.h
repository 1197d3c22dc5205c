/* What a weighting works on, and what that of elapsed time finds beside its samples. */
#pragma once

#include "analysis/pools/spinning.h"
#include "analysis/unsampled/causes.h"

#define IDLE_NAME "[idle]"

struct parallelism {
    uint64_t elapsed, cpu_time;
    uint64_t spun;     /* of that CPU time, what threads spun beside another */
    u64_vec histogram; /* for how long 0, 1, 2 ... threads ran */
};

static inline double parallelism_mean(const struct parallelism *parallelism)
{
    const uint64_t worked = parallelism->cpu_time - MIN(parallelism->spun, parallelism->cpu_time);
    return parallelism->elapsed ? (double)worked / (double)parallelism->elapsed : 0;
}

/* What both weightings start from, and where their samples go. */
struct weighing {
    struct profile *profile; /* gains markers, and a thread for [idle] */
    struct cpu_clock clock;
    sample_vec *samples; /* of the clock's event, each recording's together */
    const struct spinning *spinning;
    const unsampled_pieces *in_kernel;
    uint16_t event; /* of the new samples */
    struct sample_sink sink;
    struct time_range window; /* that the figures beside the samples are of */
};
