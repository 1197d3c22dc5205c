#include "events/ratios.h"

#include "events/generic.h"

const struct ratio_kind ratio_kinds[RATIO_KINDS] = {
    [RATIO_IPC] = {"instructions", "cycles", "ipc", "IPC", "instructions a cycle (IPC)"},
    [RATIO_CACHE_MISSES] = {"cache-misses", "cache-references", "miss_rate", "Cache miss",
                            "of cache references", true},
    [RATIO_BRANCH_MISSES] = {"branch-misses", "branches", "miss_rate", "Branch miss", "of branches",
                             true},
    [RATIO_L1D_MISSES] = {"L1-dcache-load-misses", "L1-dcache-loads", "miss_rate", "L1d miss",
                          "of L1 data loads", true},
    [RATIO_LLC_MISSES] = {"LLC-load-misses", "LLC-loads", "miss_rate", "LLC miss",
                          "of last-level loads", true},
    [RATIO_DTLB_MISSES] = {"dTLB-load-misses", "dTLB-loads", "miss_rate", NULL, "of data TLB loads",
                           true},
    [RATIO_L1I_MISSES] = {"L1-icache-load-misses", "L1-icache-loads", "miss_rate", "L1i miss",
                          "of L1 instruction loads", true},
    [RATIO_LLC_STORE_MISSES] = {"LLC-store-misses", "LLC-stores", "miss_rate", NULL,
                                "of last-level stores", true},
    [RATIO_ITLB_MISSES] = {"iTLB-load-misses", "iTLB-loads", "miss_rate", NULL,
                           "of instruction TLB loads", true},
    [RATIO_FRONTEND_STALLS] = {"stalled-cycles-frontend", "cycles", "stall_rate", NULL, "of cycles",
                               true},
    [RATIO_BACKEND_STALLS] = {"stalled-cycles-backend", "cycles", "stall_rate", NULL, "of cycles",
                              true},
    [RATIO_TASK_GHZ] = {"cycles", "task-clock", "ghz", NULL, "GHz"},
    [RATIO_CPU_GHZ] = {"cycles", "cpu-clock", "ghz", NULL, "GHz"},
};

bool event_name_means(const char *name, const char *generic)
{
    char stem[64];
    snprintf(stem, sizeof(stem), "%.*s", (int)strcspn(name, ":/#"), name);
    struct perf_event_attr named = {0}, meant = {0};
    return generic_parse(stem, &named) && generic_parse(generic, &meant) &&
           named.type == meant.type && named.config == meant.config;
}
