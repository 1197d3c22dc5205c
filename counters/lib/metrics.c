#include "counters/lib/metrics.h"

#define LOADS(cache, result) ((cache) | PERF_COUNT_HW_CACHE_OP_READ << 8 | (result) << 16)
#define LOAD_MISSES(cache)                                                                         \
    PERF_TYPE_HW_CACHE, LOADS(cache, PERF_COUNT_HW_CACHE_RESULT_MISS),                             \
        LOADS(cache, PERF_COUNT_HW_CACHE_RESULT_ACCESS)

const struct metric metrics[METRICS] = {
    [PROF_IPC] = {"ipc", "IPC", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
                  PERF_COUNT_HW_CPU_CYCLES},
    [PROF_CACHE_MISS_RATE] = {"cache_miss_rate", "cache miss rate", PERF_TYPE_HARDWARE,
                              PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES},
    [PROF_BRANCH_MISS_RATE] = {"branch_miss_rate", "branch miss rate", PERF_TYPE_HARDWARE,
                               PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    [PROF_L1D_MISS_RATE] = {"l1d_miss_rate", "L1d miss rate", LOAD_MISSES(PERF_COUNT_HW_CACHE_L1D)},
    [PROF_LLC_MISS_RATE] = {"llc_miss_rate", "LLC miss rate", LOAD_MISSES(PERF_COUNT_HW_CACHE_LL)},
    [PROF_DTLB_MISS_RATE] = {"dtlb_miss_rate", "dTLB miss rate",
                             LOAD_MISSES(PERF_COUNT_HW_CACHE_DTLB)},
};

/* On a hybrid CPU, the upper half of the config names the PMU. */
static bool is_event(const struct event_spec *event, uint32_t type, uint32_t config)
{
    return event->parts.len && event->parts.at[0].attr.type == type &&
           (uint32_t)event->parts.at[0].attr.config == config;
}

static bool comparable(const struct event_spec *one, const struct event_spec *other)
{
    const struct perf_event_attr *a = &one->parts.at[0].attr, *b = &other->parts.at[0].attr;
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           one->parts.len == other->parts.len && a->config >> 32 == b->config >> 32;
}

bool metric_find(const struct metric *metric, const event_list *events, struct event_pair *pair)
{
    for (size_t a = 0; a < events->len; a++) {
        for (size_t b = 0; b < events->len; b++) {
            if (is_event(&events->at[a], metric->type, metric->dividend) &&
                is_event(&events->at[b], metric->type, metric->divisor) &&
                comparable(&events->at[a], &events->at[b])) {
                *pair = (struct event_pair){a, b};
                return true;
            }
        }
    }
    return false;
}
