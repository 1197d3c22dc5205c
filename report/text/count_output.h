/* The counts as tables, as JSON, and as separated values. */
#pragma once

#include "analysis/counts/count_table.h"
#include "base/json.h"
#include "base/text.h"
#include "report/text/table.h"

/* Tables of any CPUs, of the processes if there are several, and of the threads. Each has up to
 * `limit` rows of its own, and groups the rest by name. `view` is NULL for `prof stat`,
 * whose tables leave out the events that its totals show as unavailable. */
MUST_CHECK struct error *count_table_print(const struct count_table *counts,
                                           const struct view *view, size_t limit,
                                           const struct screen *screen);
/* The footnotes that count_table_print() ends with, for a caller that shows only the totals. */
MUST_CHECK struct error *count_table_print_marks(const struct count_table *counts,
                                                 const struct screen *screen);
/* "1,234", "~1,234", ">1.25 ms", "unavailable" or "-". */
struct short_text count_cell_text(const struct event *event, const struct count_cell *cell);

/* The same for each second of the recordings: "1,234/s", or of a clock "98.5% CPU". */
struct short_text count_rate_text(const struct profile *profile, const struct event *event,
                                  const struct count_cell *cell);
/* A row's part of the total: "12.34%" by counts, "~12.34%" by samples, or "-". `view` may be NULL.
 */
struct short_text count_share_text(const struct count_table *counts, const struct view *view,
                                   const struct count_row *row);

/* Adds the keys "threads" and "totals" to an open object; and "processes", "cpus" and "remainder"
 * where there are any. */
void count_table_json(const struct count_table *counts, struct json *json);
/* Parts of that: the keys of one row, and its counts alone under `key`. */
void count_row_json(const struct count_table *counts, const struct count_row *row,
                    struct json *json);
void count_cells_json(const struct count_table *counts, const struct count_row *row,
                      const char *key, struct json *json);

/* A line for each row and event, totals first. The screen has a separator. Unless `time` is 0, a
 * first column has it, in seconds. */
MUST_CHECK struct error *count_table_separated(const struct count_table *counts, uint64_t time,
                                               const struct screen *screen);
