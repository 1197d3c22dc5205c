/* What `prof stat --vs` prints. */
#pragma once

#include "analysis/counts/paired_runs.h"
#include "report/text/table.h"

struct stat_comparison {
    const char *commands[SIDES];
    const struct profile *profile;    /* has the events and the notes */
    const struct paired_runs *paired; /* a row for each event, then one for the elapsed time */
};

/* Separated values if the screen has a separator. */
MUST_CHECK struct error *stat_comparison_print(const struct stat_comparison *comparison,
                                               const struct screen *screen);
void stat_comparison_json(const struct stat_comparison *comparison, FILE *out);
