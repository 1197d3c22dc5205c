/* --timeline as lanes of block characters, as separated values and as JSON. */
#pragma once

#include "analysis/threading/timeline.h"
#include "base/json.h"
#include "report/text/table.h"

/* How many steps fit a screen; a width of 0 gives those of 80 columns. */
size_t timeline_steps(size_t width);

MUST_CHECK struct error *timeline_print(const struct timeline *timeline, const struct view *view,
                                        const struct screen *screen);
/* Adds the key "timeline" to an open object. */
void timeline_json(const struct timeline *timeline, const struct profile *profile,
                   struct json *json);
