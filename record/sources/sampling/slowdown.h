/* Faults and switches are sampled often by default (event_plan.c). That is cheap until
 * samples need live reads, as an interpreter's do: each then holds its thread, and Python would
 * take twice as long. So a second sampler at the ordinary rate takes over meanwhile.
 *
 * The kernel cannot change the rate of inherited events, only turn them on and off. */
#pragma once

#include "record/rings/ring.h"

struct slowing_ring {
    struct ring *ring;
    uint64_t fast_id; /* of its first event, which is the only one if prof started the target */
};

/* Zeroed, it has no rings and does nothing. */
struct slowdown {
    VEC(struct slowing_ring) rings;
    uint32_t held;         /* samples that were read, since the fast sampler took over */
    uint32_t unheld;       /* the last samples in a row that were not */
    uint64_t since, until; /* the slow sampler's last turn; `until` is UINT64_MAX while it lasts */
    bool has_relapsed;     /* an exec has turned the fast one on in that */
};

/* Opens its slow sampler. The ring's samples have PERF_SAMPLE_ID. */
MUST_CHECK struct error *slowdown_add_ring(struct slowdown *slowdown, struct ring *ring,
                                           uint64_t frequency);
void slowdown_deinit(struct slowdown *slowdown);
/* Sees each sample, and returns whether it counts. `process_held` starts at 0, and may be NULL. */
bool slowdown_accepts(struct slowdown *slowdown, const struct record *sample,
                      uint32_t *process_held);
/* After each drain outside a pause. */
void slowdown_update(struct slowdown *slowdown);
/* After the rings have been resumed, or before they are paused. */
void slowdown_enable(const struct slowdown *slowdown, bool enable);
