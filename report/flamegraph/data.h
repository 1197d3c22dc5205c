/* What the scripts read: report/flamegraph/web/data.js describes each key. */
#pragma once

#include "base/json.h"
#include "report/flamegraph/time_axis.h"

/* Adds a view's stacks and threads under `key`, with their costs split along the axis. `rows` is
 * NULL, or this side's `row_of_routine` in a diff. */
MUST_CHECK struct error *flamegraph_stacks_json(const struct view *view,
                                                const struct time_axis *axis, const id_vec *rows,
                                                const char *key, struct json *json);
