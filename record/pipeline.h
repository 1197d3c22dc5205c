/* Turns records in time order into a profile and its samples. It needs no kernel. */
#pragma once

#include "record/tasks.h"
#include "record/unwind/unwind.h"

struct sample_totals {
    uint64_t samples;
    uint64_t ends[STACK_ROOTS];
};

struct pipeline {
    struct profile *profile;
    struct sample_sink sink;
    uint64_t time_offset; /* added to a record's time, it gives the profile's */
    struct tasks tasks;
    struct modules modules;
    struct unwinder unwinder;
    struct sample_totals totals;
};

/* `source` is already in the profile. Deinit is safe on a zeroed one, and after init failed. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, struct profile *profile,
                                       uint32_t source, struct sample_sink sink);
void pipeline_deinit(struct pipeline *pipeline);

/* A ring_handler whose context is the pipeline. `event` is the sampled event's id in the profile.
 */
MUST_CHECK struct error *pipeline_handle(void *context, uint32_t event,
                                         const struct record *record);
