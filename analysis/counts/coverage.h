/* Samples against counts: how much of the counted cost no sample stands for, and why.
 *
 * That is [unsampled], and also what was too little for it. The gap itself is measured. Its causes
 * are worked out from what the recording knows, so their shares are approximate. */
#pragma once

#include "analysis/counts/count_table.h"
#include "analysis/unsampled/causes.h"

struct coverage {
    bool known; /* false without a count to compare with, under a filter, or after damage */
    uint64_t counted, sampled;
    uint64_t gaps[GAP_CAUSES]; /* they add up to the count less the samples, if that is above 0 */
};

struct coverage coverage_of(const struct count_table *counts, const struct view *view);
