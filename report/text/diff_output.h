/* `prof diff` as text and as JSON. */
#pragma once

#include "analysis/diff/diff.h"
#include "report/text/table.h"

struct diff_options {
    const char *paths[SIDES];
    double percent_limit; /* negative for the default */
    bool show_samples;
};

MUST_CHECK struct error *diff_text(const struct diff *diff, const struct diff_options *options,
                                   const struct screen *screen);
void diff_json(const struct diff *diff, const struct diff_options *options, FILE *out);
