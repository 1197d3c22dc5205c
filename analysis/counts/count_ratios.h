/* What one count says when divided by another: IPC, miss rates, the clock's speed. */
#pragma once

#include "analysis/counts/count_table.h"

struct ratio {
    uint32_t over, under; /* events */
    const char *key;      /* in JSON */
    const char *heading;  /* of its column; NULL if it gets none */
    const char *label;    /* after its value */
    bool percent;
};

/* The ratio that has `event` on top. Both events must be counted at the same privilege levels. */
bool ratio_find(const struct count_table *counts, uint32_t event, struct ratio *ratio);
/* False if a count is missing or incomplete, or the divisor is 0. */
bool ratio_value(const struct ratio *ratio, const struct count_row *row, double *value,
                 bool *estimated);
