/* The counts of a profile, added up for each thread and event, beside each thread's samples.
 *
 * A file may be damaged or unfinished, so the count table checks for itself that the rows add up to
 * the total. A sum that lacks any part is marked incomplete. */
#pragma once

#include "analysis/view.h"

/* How a value varied over repeated runs. */
struct spread {
    double deviation; /* the sample standard deviation */
    uint64_t least, most;
};

struct count_cell {
    bool present; /* false: nothing was counted, and the rest is meaningless */
    enum count_status status;
    uint64_t value, enabled, running;
    uint64_t until;              /* the end of its last interval */
    const struct spread *spread; /* set if `value` is a mean */
};

struct count_row {
    enum count_owner owner;
    uint32_t id;              /* of the thread, or the CPU's number */
    struct count_cell *cells; /* for each event of the profile */
    struct cost sampled;
    uint64_t unsampled; /* the part of that weight that is [unsampled] */
    uint32_t hottest;   /* the routine with the most cost of its own, or NO_ID */
    uint32_t members;   /* in a row that adds threads up, how many; `id` is then one of them */
    bool is_left_out;   /* though the view has samples of it: see renamed_threads.h */
};

/* Rows that each add several threads up, costliest first. */
struct count_groups {
    VEC(struct count_row) rows;
    struct count_cell *cells;
};

struct count_table {
    const struct profile *profile;
    VEC(struct count_row) rows; /* CPUs in order, threads costliest first, then any remainder */
    size_t cpus, threads;       /* how many of the rows are each */
    struct count_groups processes;
    struct count_row total; /* with a filter on threads, of those that it keeps */
    uint32_t main_event;    /* what rows are ranked by; NO_ID for their samples */
    bool unbalanced;        /* the rows in the file did not add up to its total */
    struct count_cell *cells;
};

/* `view` may be NULL. Deinit is safe on a zeroed count table, and after init failed. */
MUST_CHECK struct error *count_table_init(struct count_table *counts, const struct profile *profile,
                                          const struct view *view);
/* For counts that were checked before they were averaged, and now differ by their rounding. */
MUST_CHECK struct error *count_table_init_unchecked(struct count_table *counts,
                                                    const struct profile *profile);
void count_table_deinit(struct count_table *counts);

/* Adds up `count` rows of threads. `group_of` has each one's group, numbered from 0 with no gap. */
MUST_CHECK struct error *count_table_group(const struct count_table *counts,
                                           const struct count_row *rows, const uint32_t *group_of,
                                           size_t count, struct count_groups *groups);
void count_groups_deinit(struct count_groups *groups);

/* NULL if there is none. */
const struct count_row *count_table_remainder(const struct count_table *counts);
bool count_row_has_counts(const struct count_table *counts, const struct count_row *row);

static inline bool count_cell_known(const struct count_cell *cell)
{
    return cell->present && cell->status != COUNT_UNAVAILABLE;
}

/* Whether the counter took turns with others, and the percentage of the time that it ran. */
static inline bool count_cell_multiplexed(const struct count_cell *cell)
{
    return cell->present && cell->status != COUNT_EXACT && cell->running < cell->enabled;
}

static inline double count_cell_running(const struct count_cell *cell)
{
    return count_cell_multiplexed(cell) ? share_of(cell->running, cell->enabled) : 100;
}

/* ":u" if prof had to narrow the event to user space for this use, and otherwise "". */
const char *event_scope_suffix(const struct event *event, enum event_flag user_only);
