/* What `prof stat` prints, for one run or the mean of several. */
#pragma once

#include "analysis/counts/count_table.h"
#include "report/text/table.h"

struct stat_result {
    const struct count_table *counts;
    uint64_t runs, elapsed;
    const struct spread *elapsed_spread; /* NULL for one run */
    uint64_t paused;                     /* not measured, and not in `elapsed` */
    uint64_t since, until; /* with -I, the interval, from the start of the run; else 0 */
};

/* The totals, and the tables with up to `limit` rows each. */
MUST_CHECK struct error *stat_text(const struct stat_result *result, size_t limit,
                                   const struct screen *screen);
/* With the screen's separator. Of intervals, only the first has a heading. */
MUST_CHECK struct error *stat_separated(const struct stat_result *result,
                                        const struct screen *screen);
void stat_json(const struct stat_result *result, FILE *out);
