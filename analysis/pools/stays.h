/* The times in which an OpenMP caller was in one gate throughout, working or waiting. */
#pragma once

#include "analysis/pools/call_sites.h"
#include "analysis/times/cpu_clock.h"

struct stay {
    uint64_t from, to;
    uint32_t thread;
    uint32_t entry; /* the frame under the outermost gate */
};

/* How the samples of a busy thread come. */
struct pace {
    uint64_t period;
    bool is_steady; /* unlike page faults; a thread without samples has then not run */
};

struct stays {
    const struct call_sites *sites;
    struct pace pace;
    VEC(struct stay) all;
    flag_vec calls; /* by thread: it was seen in such a gate at all */
};

/* From the samples and the profile's waits. `stays` starts zeroed. */
MUST_CHECK struct error *stays_init(struct stays *stays, const struct call_sites *sites,
                                    const sample_vec *samples, struct pace pace);
void stays_deinit(struct stays *stays);

/* The entry of the thread's stay at the time, or NO_ID. */
uint32_t stays_entry_at(const struct stays *stays, uint32_t thread, uint64_t time);
