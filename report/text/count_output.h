/* The counts as tables, as JSON, and as separated values. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "analysis/counts/count_table.h"
#include "report/text/table.h"

/* Tables of any CPUs, of the processes if there are several, and of the threads. Each has up to
 * `limit` rows of its own, and groups the rest by name. `view` is NULL for `prof stat`,
 * whose tables leave out the events that its totals show as unavailable. */
MUST_CHECK struct error *ledger_print(const struct ledger *ledger, const struct view *view,
                                      size_t limit, const struct screen *screen);
/* The footnotes that ledger_print() ends with, for a caller that shows only the totals. */
MUST_CHECK struct error *ledger_print_marks(const struct ledger *ledger,
                                            const struct screen *screen);
/* "1,234", "~1,234", ">1.25 ms", "unavailable" or "-". */
struct short_text ledger_cell_text(const struct event *event, const struct ledger_cell *cell);

/* Adds the keys "threads" and "totals" to an open object; and "processes", "cpus" and "remainder"
 * where there are any. */
void ledger_json(const struct ledger *ledger, struct json *json);
/* A line for each row and event, totals first. The screen has a separator. */
MUST_CHECK struct error *ledger_separated(const struct ledger *ledger, const struct screen *screen);
