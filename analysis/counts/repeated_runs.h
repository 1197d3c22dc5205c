/* The counts of repeated runs, as means and spreads.
 *
 * Thread ids differ from run to run, so threads are matched by name and by their order of birth
 * among namesakes. One that a run did not have counts as 0 there: the rows still add up. */
#pragma once

#include "analysis/counts/count_table.h"

/* Welford's running mean and variance. */
struct moments {
    uint64_t count;
    long double mean, squares;
    struct spread spread;
};

void moments_add(struct moments *moments, uint64_t value);

struct repeated_cell {
    struct moments values;
    struct count count; /* its owner, worst status, and times */
    uint32_t runs;      /* in which it was counted */
    bool missed;        /* its thread was in a run that did not count it */
};

/* Zeroed, it has no runs. */
struct repeated_runs {
    struct profile profile;    /* the first run's events, every run's threads, and the means */
    struct count_table counts; /* set by repeated_runs_finish() */
    struct moments elapsed;
    bool unbalanced;
    VEC(struct repeated_cell) cells;
    struct id_map thread_at, cell_at[COUNT_OWNERS];
};

MUST_CHECK struct error *repeated_runs_add(struct repeated_runs *repeated,
                                           const struct count_table *run, uint64_t elapsed);
/* After at least one run. */
MUST_CHECK struct error *repeated_runs_finish(struct repeated_runs *repeated);
void repeated_runs_deinit(struct repeated_runs *repeated);
