/* What a sample of a burst stands for, so that every moment of a thread weighs the same.
 *
 * That is half a period on each side of it. But a thread's first sample on a CPU comes only after a
 * whole period, so it has to stand for the blind half before that too. */
#pragma once

#include "ingest/record.h"
#include "record/sources/sampling/bursts.h"

enum { MOST_BURST_CPUS = 64 };

/* Zeroed but for the first two fields, it is ready. Times are CLOCK_MONOTONIC. */
struct burst_weights {
    struct sampler_periods periods;
    bool leaves_out_kernel;
    struct burst_cpu {
        uint64_t burst_start; /* of the last burst that had a sample here */
        uint64_t covered;     /* how far into it the weights reach; 0 once the CPU was not busy */
    } cpus[MOST_BURST_CPUS];
};

/* Zeroed but for `born`, it is a new thread. */
struct burst_thread {
    uint64_t born;
    uint64_t started_on; /* a bit for each CPU, modulo 64, whose burst sampler has fired */
};

/* Takes every sample of the burst sampler. Returns 0 for one that does not count. */
uint64_t burst_weigh(struct burst_weights *weights, struct burst_thread *thread,
                     const struct record *sample, struct burst_place place);
