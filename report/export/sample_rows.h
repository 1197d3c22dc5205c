/* JSON lines for a database: one for each sample, with its stack as folded text names it. */
#pragma once

#include "analysis/view.h"

/* The aggregate must have kept its samples. */
MUST_CHECK struct error *sample_rows_write(const struct view *view, FILE *out);
