/* Reading what a sample lacks from the sampled thread: a stack beyond its copy, an interpreter's
 * frames. This decides which CPUs' readers are armed.
 *
 * While no thread needs a read no reader is armed, and samples are taken in batches. Then all are
 * armed, since an idle CPU costs nothing. One that goes on seeing only other threads is disarmed,
 * so that those do not pay. Times are CLOCK_MONOTONIC. */
#pragma once

#include "record/live/sample_reader.h"

struct live_cpu {
    struct sample_reader *reader; /* NULL until it is needed, and if prof may not run there */
    bool tried;
    uint32_t unneeded;   /* samples in a row, of threads that need no read */
    uint32_t trial_left; /* samples for which it is armed before any need is known */
};

/* Zeroed, it learns but never reads. */
struct live_reads {
    struct live_needs needs;
    struct errand_thread starter; /* see live_reads_prepare() */
    struct rings *rings;          /* NULL while it is closed */
    const int_vec *online;
    struct warnings *warnings;
    VEC(struct live_cpu) cpus; /* by number */
    handover_vec handovers;
    uint64_t eager_until;    /* the rings are looked at often until then; 0 before the first */
    uint64_t prompt_until;   /* and fairly often until then, for a runtime that is read late */
    uint64_t hurried_until;  /* and more often, once that was too late */
    uint64_t paced_cpu_time; /* the main thread's, at the last live_reads_pace() */
    bool partly_armed;
};

/* Comes before events are opened on prof itself. Each reader would inherit them for every CPU, so
 * this starts a thread without any, which starts the readers. */
void live_reads_prepare(struct live_reads *live);
MUST_CHECK struct error *live_reads_open(struct live_reads *live, struct rings *rings,
                                         const int_vec *online, struct warnings *warnings);
/* Comes before the rings go. What it has learnt stays. */
void live_reads_close(struct live_reads *live);
void live_reads_deinit(struct live_reads *live);

/* Learns from each CPU sample's stack. */
MUST_CHECK struct error *live_reads_see(struct live_reads *live, const struct record *sample,
                                        const struct unwound *stack);
/* Comes before a thread's end of that time is handled: hands over what was read at its last ticks.
 */
MUST_CHECK struct error *live_reads_catch_up(struct live_reads *live, uint64_t time);
/* After each drain: arms and disarms. */
MUST_CHECK struct error *live_reads_update(struct live_reads *live);
/* Comes before the main thread waits for the rings. */
void live_reads_pace(struct live_reads *live, uint64_t now);
/* When the rings should next be drained, so that a new need is met soon; or UINT64_MAX. */
uint64_t live_reads_wake_at(const struct live_reads *live, uint64_t now);
