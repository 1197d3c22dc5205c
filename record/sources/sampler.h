/* The samplers of one event, on every CPU. It takes their records before the pipeline does.
 *
 * An event that follows time gets a period from periods.h. One such event of a run may also be
 * sampled in bursts (bursts.h), whenever burst_demand.h says so, and at a spare period whenever
 * lockstep.h or resonance.h does. Any other event keeps the period or the kernel's frequency mode
 * that it came with, but see slowdown.h and scatter.h. */
#pragma once

#include "base/procfs.h"
#include "record/sources/sampling/burst_demand.h"
#include "record/sources/sampling/burst_weights.h"
#include "record/sources/sampling/lockstep.h"
#include "record/sources/sampling/resonance.h"
#include "record/sources/sampling/scatter.h"
#include "record/sources/sampling/slowdown.h"
#include "record/sources/sampling/stamps.h"
#include "record/sources/source.h"

struct sampled_thread {
    struct burst_thread in_bursts;
    uint64_t asked_at;           /* when /proc was last asked; 0 if never */
    uint64_t cpu_time, switches; /* then */
    uint64_t samples, sampled;   /* since then; the latter is the weight of those from the kernel */
    uint32_t held;               /* in a process's first thread, its samples that were read */
    struct last_stamp last_stamp;
    struct last_tick last_tick;
    struct lockstep lockstep;
    struct resonance resonance;
};

/* Zeroed, it is closed. */
struct sampler {
    const struct source_context *context;
    uint32_t event;
    struct sampler_periods periods;
    bool stamps_run_ahead; /* see stamps.h */
    bool may_slow_down;
    struct slowdown slowdown;
    struct scatter scatter;
    bool paused;
    pid_t own_pid; /* if the events are opened on prof, and toggling reaches it too */
    VEC(struct sampled_thread) threads;

    struct bursts *bursts; /* or NULL, and then the rest is unused */
    struct burst_demand demand;
    struct burst_weights weights;
    uint32_t latest_tid; /* to be sampled; 0 if none was since /proc was last asked */
    struct kept_runs asked;
    uint64_t ask_at, ask_every;
    bool wants_swap;  /* of the steady period and the spare one */
    uint64_t swap_at; /* at the earliest */

    bool is_clock;
    bool drops_ticks, counts_ticks; /* see dropped_ticks.h */
    uint64_t sampled_cpus;          /* since the last drain; a bit for each, modulo 64 */
    uint32_t resonant_tid;          /* has the strongest verdict since then */
    enum resonance_verdict verdict;
    uint64_t dither_until, dither_span;
};

/* Comes before any event is opened. The sampler must not move. Close it after a failure too. */
MUST_CHECK struct error *sampler_init(struct sampler *sampler, const struct source_context *context,
                                      uint32_t event, bool may_burst);
/* Opens one CPU's ring, with the period and the handler added to the request. */
MUST_CHECK struct error *sampler_open_ring(struct sampler *sampler, struct ring_request *request);
/* Comes before the rings go. */
void sampler_close(struct sampler *sampler);

/* These follow the source_ops of the same names. */
void sampler_enable(struct sampler *sampler, bool enable);
void sampler_see_record(struct sampler *sampler, const struct record *record);
MUST_CHECK struct error *sampler_drained(struct sampler *sampler);
void sampler_tick(struct sampler *sampler);
void sampler_forget_threads(struct sampler *sampler, const thread_set *needed);
