/* Where a recording's threads, counts and samples go as they are made: into a file, or into a
 * profile in memory. These are the tables that grow with time, so whoever makes them keeps none.
 * Strings, objects and stacks are interned in the profile itself, to which the items refer. */
#pragma once

#include "profile/profile.h"

/* The sink numbers threads and tasks; later items refer to them by those numbers. */
struct profile_sink {
    struct error *(*add_thread)(void *context, const struct thread *thread, uint32_t *number);
    /* Gives it its name, command and end, at least once, and again whenever they have changed. */
    struct error *(*update_thread)(void *context, uint32_t number, const struct thread *thread);
    struct error *(*add_task)(void *context, const struct task *task, uint32_t *number);
    struct error *(*add_count)(void *context, const struct count *count);
    struct error *(*add_wait)(void *context, const struct wait *wait);
    struct error *(*add_rest)(void *context, const struct thread_rest *rest);
    struct error *(*add_sample)(void *context, const struct sample *sample);
    void *context;
};

struct memory_sink {
    struct profile *profile;
    struct sample_sink samples; /* zeroed, it drops them */
};

/* The numbers are ids in the profile. `memory` must outlive the result. */
struct profile_sink profile_sink_in_memory(struct memory_sink *memory);
