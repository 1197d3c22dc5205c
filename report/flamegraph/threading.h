/* What the viewer shows of a program with several threads: the other weightings, parallelism, the
 * critical path, and each long wait with its waker. web/threading.js describes each key. */
#pragma once

#include "base/json.h"
#include "report/flamegraph/flamegraph.h"
#include "report/flamegraph/time_axis.h"

/* Adds the key "threading" to an open object, unless there is nothing to show. */
MUST_CHECK struct error *flamegraph_threading_json(const struct flamegraph *graph,
                                                   const struct time_axis *axis, struct json *json);
