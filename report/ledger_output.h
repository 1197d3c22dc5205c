/* The counts as a table and as JSON. */
#pragma once

#include "base/json.h"
#include "report/ledger.h"
#include "report/table.h"

/* A row for each thread, up to `limit` of them, and the total. `view` may be NULL. */
MUST_CHECK struct error *ledger_print(const struct ledger *ledger, const struct view *view,
                                      size_t limit, const struct screen *screen);
/* Adds the keys "threads" and "totals", and "remainder" if there is one, to an open object. */
void ledger_json(const struct ledger *ledger, struct json *json);
