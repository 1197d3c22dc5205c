/* All that a recording holds besides its samples, a line for each item: "KIND: FIELDS". */
#pragma once

#include "analysis/view.h"

/* Sources, labels, events, objects and threads. */
MUST_CHECK struct error *dump_description(const struct view *view, FILE *out);
/* Counts, each summed over its intervals; then losses and warnings. */
MUST_CHECK struct error *dump_counts(const struct view *view, FILE *out);
