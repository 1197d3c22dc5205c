/* The counts of a profile, added up for each thread and event, beside each thread's samples.
 *
 * A file may be damaged or unfinished, so the ledger checks for itself that the rows add up to the
 * total. A sum that lacks any part is marked incomplete. */
#pragma once

#include "analysis/view.h"

/* How a value varied over repeated runs. */
struct spread {
    double deviation; /* the sample standard deviation */
    uint64_t least, most;
};

struct ledger_cell {
    bool present; /* false: nothing was counted, and the rest is meaningless */
    enum count_status status;
    uint64_t value, enabled, running;
    uint64_t until;              /* the end of its last interval */
    const struct spread *spread; /* set if `value` is a mean */
};

struct ledger_row {
    enum count_owner owner;
    uint32_t id;               /* of the thread, or the CPU's number */
    struct ledger_cell *cells; /* for each event of the profile */
    struct cost sampled;
    uint32_t hottest; /* the routine with the most cost of its own, or NO_ID */
    uint32_t members; /* in a row that adds threads up, how many; `id` is then one of them */
};

/* Rows that each add several threads up, costliest first. */
struct ledger_groups {
    VEC(struct ledger_row) rows;
    struct ledger_cell *cells;
};

struct ledger {
    const struct profile *profile;
    VEC(struct ledger_row) rows; /* CPUs in order, threads costliest first, then any remainder */
    size_t cpus, threads;        /* how many of the rows are each */
    struct ledger_groups processes;
    struct ledger_row total; /* with a filter on threads, of those that it keeps */
    uint32_t main_event;     /* what rows are ranked by; NO_ID for their samples */
    bool unbalanced;         /* the rows in the file did not add up to its total */
    struct ledger_cell *cells;
};

/* `view` may be NULL. Deinit is safe on a zeroed ledger, and after init failed. */
MUST_CHECK struct error *ledger_init(struct ledger *ledger, const struct profile *profile,
                                     const struct view *view);
/* For counts that were checked before they were averaged, and now differ by their rounding. */
MUST_CHECK struct error *ledger_init_unchecked(struct ledger *ledger,
                                               const struct profile *profile);
void ledger_deinit(struct ledger *ledger);

/* Adds up `count` rows of threads. `group_of` has each one's group, numbered from 0 with no gap. */
MUST_CHECK struct error *ledger_group(const struct ledger *ledger, const struct ledger_row *rows,
                                      const uint32_t *group_of, size_t count,
                                      struct ledger_groups *groups);
void ledger_groups_deinit(struct ledger_groups *groups);

/* NULL if there is none. */
const struct ledger_row *ledger_remainder(const struct ledger *ledger);
bool ledger_row_has_counts(const struct ledger *ledger, const struct ledger_row *row);

static inline bool ledger_cell_known(const struct ledger_cell *cell)
{
    return cell->present && cell->status != COUNT_UNAVAILABLE;
}

/* Whether the counter took turns with others, and the percentage of the time that it ran. */
static inline bool ledger_cell_multiplexed(const struct ledger_cell *cell)
{
    return cell->present && cell->status != COUNT_EXACT && cell->running < cell->enabled;
}

static inline double ledger_cell_running(const struct ledger_cell *cell)
{
    return ledger_cell_multiplexed(cell) ? share_of(cell->running, cell->enabled) : 100;
}

/* ":u" if prof had to narrow the event to user space for this use, and otherwise "". */
const char *event_scope_suffix(const struct event *event, enum event_flag user_only);
