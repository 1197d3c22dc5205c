/* What --latency and --critical-path show beside the usual tables. */
#pragma once

#include "analysis/view.h"
#include "analysis/weighting/weighting.h"
#include "base/json.h"
#include "report/text/table.h"

/* Each prints a paragraph, and with `table` one of those too. */
MUST_CHECK struct error *parallelism_print(const struct parallelism *parallelism,
                                           const struct filter *filter, bool table,
                                           const struct screen *screen);
MUST_CHECK struct error *critical_path_print(const struct critical_path *path,
                                             const struct view *view, const id_vec *commands,
                                             bool table, const struct screen *screen);

/* Each adds a key to an open object. */
void parallelism_json(const struct parallelism *parallelism, struct json *json);
void critical_path_json(const struct critical_path *path, const struct profile *profile,
                        struct json *json);
