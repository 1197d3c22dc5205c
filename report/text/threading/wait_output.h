/* --waits as text, as separated values and as JSON. A `limit` is a percentage of all waiting, or
 * negative for the default. */
#pragma once

#include "analysis/threading/wait_rows.h"
#include "base/json.h"
#include "report/text/table.h"

MUST_CHECK struct error *waits_print(const struct wait_rows *rows, double limit,
                                     const struct screen *screen);
/* Adds the key "waits" to an open object. */
void waits_json(const struct wait_rows *rows, double limit, struct json *json);
