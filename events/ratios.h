/* What one generic event's count says when divided by another's: IPC, miss rates, the clock's
 * speed. Reports and libprof take the pairs from here. */
#pragma once

#include "base/util.h"

enum ratio_id {
    RATIO_IPC,
    RATIO_CACHE_MISSES,
    RATIO_BRANCH_MISSES,
    RATIO_L1D_MISSES,
    RATIO_LLC_MISSES,
    RATIO_DTLB_MISSES,
    RATIO_L1I_MISSES,
    RATIO_LLC_STORE_MISSES,
    RATIO_ITLB_MISSES,
    RATIO_FRONTEND_STALLS,
    RATIO_BACKEND_STALLS,
    RATIO_TASK_GHZ,
    RATIO_CPU_GHZ,
    RATIO_KINDS
};

struct ratio_kind {
    const char *dividend, *divisor; /* generic names */
    const char *key;                /* in a report's JSON */
    const char *heading;            /* of its column; NULL if it gets none */
    const char *label;              /* after its value */
    bool percent;
};

extern const struct ratio_kind ratio_kinds[RATIO_KINDS];

/* Whether an event's name, less any modifiers or terms, is a spelling of the generic one. */
bool event_name_means(const char *name, const char *generic);
