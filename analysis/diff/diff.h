/* `prof diff`: two views, matched by name. A change is judged by share, since the time of identical
 * runs can differ by far more than their shares do. Costs decide only which rows are the yardstick.
 */
#pragma once

#include "analysis/counts/count_table.h"
#include "analysis/diff/renamed_objects.h"
#include "analysis/verdict.h"

struct diff_row {
    const char *name, *object, *file; /* raw text; the last two may be "" */
    const char *old_file;             /* NULL unless it was in another file than `file` */
    struct cost costs[SIDES];
    double change; /* of its share, in percentage points */
    enum verdict verdict;
};

/* An event's count over the whole run, or over the chosen threads. */
struct diff_total {
    const char *name;
    const struct event *events[SIDES];
    struct count_cell cells[SIDES];
};

struct diff {
    const struct view *views[SIDES];
    const string_vec *parent;
    VEC(struct diff_row) rows;
    VEC(struct diff_total) totals; /* of the events that both sides counted */
    /* Without `parent`: numbers that are equal for the routines of one row; NO_ID if in none. */
    id_vec row_of_routine[SIDES];
    double critical;           /* the evidence that a verdict takes */
    struct cost steady[SIDES]; /* of the yardstick: rows that neither grew nor shrank */
    bool judged_by_cost;       /* those are the rows that kept their cost, not their ratios */
    counterparts objects[SIDES];
    struct strings names;
};

/* With `parent` patterns the rows are the rollup's, and otherwise functions' own costs.
 * Deinit is safe on a zeroed diff, and after init failed. */
MUST_CHECK struct error *diff_init(struct diff *diff, const struct view *old,
                                   const struct view *new, const string_vec *parent,
                                   struct warnings *warnings);
/* The same for functions' own costs, with no totals. Both views have samples. */
MUST_CHECK struct error *diff_init_rows(struct diff *diff, const struct view *old,
                                        const struct view *new);
void diff_deinit(struct diff *diff);

/* Sets each row's change and verdict, and sorts them. Where nothing changed, at most one
 * comparison in a hundred has a verdict other than noise. */
void diff_set_verdicts(struct diff *diff);
/* The verdict on any part of the samples, such as a frame of a flame graph. */
enum verdict diff_verdict_of_part(const struct diff *diff, const uint64_t weights[SIDES]);
/* The new cost of the steady rows over the old, if that is more than like runs differ by; else 0.
 */
double diff_steady_ratio(const struct diff *diff);
/* False if every verdict is VERDICT_UNTESTED. */
bool diff_is_testable(const struct diff *diff);
const char *verdict_name(enum verdict verdict);
/* In percent of the old value; infinite if that is 0 and the new one is not. */
double relative_change(uint64_t old, uint64_t new);
