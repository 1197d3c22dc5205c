/* What `prof stat` prints, for one run or the mean of several. */
#pragma once

#include "analysis/counts/count_table.h"
#include "report/text/table.h"

struct stat_result {
    const struct count_table *counts;
    uint64_t runs, elapsed;
    const struct spread *elapsed_spread; /* NULL for one run */
    uint64_t paused;                     /* not measured, and not in `elapsed` */
};

/* The totals, and the tables with up to `limit` rows each. */
MUST_CHECK struct error *stat_text(const struct stat_result *result, size_t limit,
                                   const struct screen *screen);
void stat_json(const struct stat_result *result, FILE *out);
