/* speedscope's JSON: a profile for each thread in time order, and first their sum if there are
 * several. */
#pragma once

#include "analysis/view.h"

/* The aggregate must have kept its samples. */
MUST_CHECK struct error *speedscope_write(const struct view *view, FILE *out);
