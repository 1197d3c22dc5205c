#include "libprof/metrics.h"

#include "events/generic.h"

const struct metric metrics[METRICS] = {
    [PROF_IPC] = {"ipc", "IPC", RATIO_IPC},
    [PROF_CACHE_MISS_RATE] = {"cache_miss_rate", "cache miss rate", RATIO_CACHE_MISSES},
    [PROF_BRANCH_MISS_RATE] = {"branch_miss_rate", "branch miss rate", RATIO_BRANCH_MISSES},
    [PROF_L1D_MISS_RATE] = {"l1d_miss_rate", "L1d miss rate", RATIO_L1D_MISSES},
    [PROF_LLC_MISS_RATE] = {"llc_miss_rate", "LLC miss rate", RATIO_LLC_MISSES},
    [PROF_DTLB_MISS_RATE] = {"dtlb_miss_rate", "dTLB miss rate", RATIO_DTLB_MISSES},
};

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
    struct perf_event_attr dividend = {0}, divisor = {0};
    generic_parse(ratio_kinds[metric->ratio].dividend, &dividend);
    generic_parse(ratio_kinds[metric->ratio].divisor, &divisor);
    for (size_t a = 0; a < events->len; a++) {
        for (size_t b = 0; b < events->len; b++) {
            if (event_is_generic(&events->at[a], dividend.type, dividend.config) &&
                event_is_generic(&events->at[b], divisor.type, divisor.config) &&
                comparable(&events->at[a], &events->at[b])) {
                *pair = (struct event_pair){a, b};
                return true;
            }
        }
    }
    return false;
}
