/* In the kernel's frequency mode, each sample is stamped with a period, which should be the one
 * that it ends. Intel's driver before Linux 6.16, and that of older AMD cores, stamp the one that
 * it begins. A new thread's periods grow from 1, so a short thread would weigh several times too
 * much. Distributions carry the fix to older kernels, so prof tries what this one does. Software
 * events but for the clocks always run ahead (perf_swevent_set_period() in kernel/events/core.c).
 */
#pragma once

#include "events/event.h"

/* As the kernel writes PERF_SAMPLE_PERIOD and PERF_SAMPLE_READ. */
struct stamped_count {
    uint64_t stamp, count;
};

/* Judges the successive samples of one counter, where their stamps differ enough to tell. */
bool stamps_run_ahead(const struct stamped_count *samples, size_t count);
/* The same for this kernel, by sampling the calling thread for a moment as `event` is sampled. */
MUST_CHECK struct error *stamps_probe(const struct event_spec *event, bool *run_ahead);

/* Of one thread. Zeroed, it has had no sample. */
struct last_stamp {
    uint64_t stamp;
    uint64_t advance; /* the part of that period which is already in a weight */
    uint32_t cpu;
};

/* The weight of a sample whose stamp runs ahead. It stands for the events nearest to it: half of
 * the period that it ends, and half of the one that it begins. With all of the first, growing
 * periods would shift every cost to later code, and leave a thread's last events to none. But that
 * second part grows only by steps: where periods leap, the thread may end long before the next. */
uint64_t stamps_take(struct last_stamp *last, uint32_t cpu, uint64_t stamp);
