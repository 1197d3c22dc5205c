/* When bursts pay. Steady sampling is cheaper for prof, and gives finer timelines and narrower
 * margins, so it stays unless the target has one of the two habits that it serves badly: threads
 * that come and go, or very many context switches. The choice rests only on the past, so it does
 * not change any moment's chance of being sampled. */
#pragma once

#include "base/util.h"

/* Each costs more than the one before. */
enum burst_style {
    BURSTS_NONE,
    BURSTS_PLAIN,
    BURSTS_LED,   /* the sampler goes on ahead of each, as new threads need */
    BURSTS_BRIEF, /* that too, and there are more of fewer samples, which narrows the margins */
};

/* Zeroed but for `period_ns` and `most_threads`, it is ready. */
struct burst_demand {
    uint64_t period_ns;
    bool drops_ticks;    /* see dropped_ticks.h; this may be set at first too */
    size_t threads;      /* that live now */
    size_t most_threads; /* that toggling can afford */

    /* The caller adds to the first three, and they fade with time. */
    double exits, samples;
    double held;             /* samples that came with a live read */
    double switches_per_ms;  /* of CPU time */
    uint64_t cpu_per_sample; /* more than a period where the kernel's time is not sampled */
    uint64_t updated_at;
    uint64_t look_until; /* switches are no reason for bursts until then */
    enum burst_style wanted;
};

/* A thread has been switched in that often, during that much CPU time and that many samples. */
void burst_demand_see_switches(struct burst_demand *demand, uint64_t switches, uint64_t cpu_time,
                               uint64_t samples);
/* The steady sampler is dithered until that time. */
void burst_demand_see_dithering(struct burst_demand *demand, uint64_t until);
/* Sets `wanted`, and returns whether that has changed. */
bool burst_demand_update(struct burst_demand *demand, uint64_t now);
