/* What perf calls the header: where, when and how each recording was made. */
#pragma once

#include "analysis/view.h"
#include "report/text/table.h"

/* Appends a line for each fact, escaped, with `prefix` before it. */
MUST_CHECK struct error *header_describe(const struct profile *profile, const char *prefix,
                                         struct buffer *out);
/* Prints those lines; with the screen's separator, as a table of names and values. */
MUST_CHECK struct error *header_text(const struct profile *profile, const struct screen *screen);
MUST_CHECK struct error *header_json(const struct profile *profile, FILE *out);
