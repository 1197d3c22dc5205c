#include "libprof/metrics.h"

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
    vec_for_each (part, &event->parts) {
        if (!part->filler)
            return part->attr.type == type && (uint32_t)part->attr.config == config;
    }
    return false;
}

/* Whether they count on the same types of core, and at the same privilege levels. */
static bool comparable(const struct event_spec *one, const struct event_spec *other)
{
    bool same = one->parts.len == other->parts.len;
    for (size_t i = 0; same && i < one->parts.len; i++) {
        const struct event_part *a = &one->parts.at[i], *b = &other->parts.at[i];
        same = a->filler == b->filler && a->attr.exclude_user == b->attr.exclude_user &&
               a->attr.exclude_kernel == b->attr.exclude_kernel;
    }
    return same;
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
