/* The ratios of events/ratios.h, in a table of counts. */
#pragma once

#include "analysis/counts/count_table.h"
#include "events/ratios.h"

struct ratio {
    uint32_t over, under; /* events */
    const struct ratio_kind *kind;
};

/* The ratio that has `event` on top. Both events must be counted at the same privilege levels. */
bool ratio_find(const struct count_table *counts, uint32_t event, struct ratio *ratio);
/* False if a count is missing or incomplete, or the divisor is 0. */
bool ratio_value(const struct ratio *ratio, const struct count_row *row, double *value,
                 bool *estimated);
