/* How much of the counted cost no sample stands for, in words and as JSON. */
#pragma once

#include "analysis/counts/coverage.h"
#include "base/json.h"

/* Appends a sentence, as raw text, if the samples cover clearly less than the count. */
void coverage_describe(const struct count_table *counts, const struct view *view,
                       struct buffer *out);
/* Adds the key "coverage" to an open object, if it is known. */
void coverage_json(const struct count_table *counts, const struct view *view, struct json *json);
