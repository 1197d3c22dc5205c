/* Two commands that ran in rounds, once each, and what changed between them.
 *
 * A change is the mean of the rounds' own differences, so what the machine does to both runs of a
 * round cancels. Its margin is Student's interval. That needs no bell curve here: the order within
 * a round is random, so equal commands give symmetric differences, and on those, outliers only
 * widen the margin. The rows share a 5% chance of a false verdict. */
#pragma once

#include "analysis/counts/repeated_runs.h"
#include "analysis/verdict.h"

struct paired_row {
    struct moments sides[SIDES], differences;
    enum count_status status; /* the worst of any run */

    /* Set by paired_runs_judge(), in the unit of the values. */
    double change, margin; /* the margin is NAN if the verdict is VERDICT_UNTESTED */
    enum verdict verdict;
};

/* Zeroed, it has no rounds. */
struct paired_runs {
    VEC(struct paired_row) rows;
    uint64_t rounds;
};

/* Adds a round. Each side has `count` cells, one for each row. */
MUST_CHECK struct error *paired_runs_add(struct paired_runs *paired,
                                         const struct count_cell *const cells[SIDES], size_t count);
void paired_runs_judge(struct paired_runs *paired);
void paired_runs_deinit(struct paired_runs *paired);
