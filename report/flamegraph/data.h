/* What the scripts read: report/flamegraph/web/data.js describes each key. */
#pragma once

#include "base/json.h"
#include "report/flamegraph/flamegraph.h"

/* Adds a view's stacks and threads under `key`. With `timed`, costs are split by time, which needs
 * the aggregate's samples. */
MUST_CHECK struct error *flamegraph_stacks_json(const struct view *view, bool timed,
                                                const char *key, struct json *json);
