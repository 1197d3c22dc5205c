/* The times in which an OpenMP caller was in one gate throughout, working or waiting. */
#pragma once

#include "analysis/pools/call_sites.h"
#include "analysis/times/cpu_clock.h"

struct stay {
    uint64_t from, to;
    uint32_t thread;
    uint32_t entry; /* the frame under the outermost gate */
};

struct stays {
    const struct call_sites *sites;
    uint64_t period;
    VEC(struct stay) all;
    flag_vec calls; /* by thread: it was seen in such a gate at all */
};

/* From the samples, which are `period` apart, and the profile's waits. `stays` starts zeroed. */
MUST_CHECK struct error *stays_init(struct stays *stays, const struct call_sites *sites,
                                    const sample_vec *samples, uint64_t period);
void stays_deinit(struct stays *stays);

/* The entry of the thread's stay at the time, or NO_ID. */
uint32_t stays_entry_at(const struct stays *stays, uint32_t thread, uint64_t time);
