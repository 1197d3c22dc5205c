/* The counts of a profile, added up for each thread and event, beside each thread's samples. */
#pragma once

#include "report/view.h"

struct ledger_cell {
    bool present; /* false: nothing was counted, and the rest is meaningless */
    enum count_status status;
    uint64_t value, enabled, running;
};

struct ledger_row {
    enum count_owner owner;
    uint32_t id;               /* of the thread, or the CPU's number */
    struct ledger_cell *cells; /* for each event of the profile */
    struct cost sampled;
    uint32_t hottest; /* the routine with the most cost of its own, or NO_ID */
};

struct ledger {
    const struct profile *profile;
    VEC(struct ledger_row) rows; /* threads and CPUs, costliest first; then any remainder */
    struct ledger_row total;
    uint32_t main_event; /* what rows are ranked by; NO_ID if nothing was counted */
    struct ledger_cell *cells;
};

/* `view` may be NULL. Deinit is safe on a zeroed ledger, and after init failed. */
MUST_CHECK struct error *ledger_init(struct ledger *ledger, const struct profile *profile,
                                     const struct view *view);
void ledger_deinit(struct ledger *ledger);

static inline bool ledger_cell_known(const struct ledger_cell *cell)
{
    return cell->present && cell->status != COUNT_UNAVAILABLE;
}

/* ":u" if prof had to narrow the event to user space for this use, and otherwise "". */
const char *event_scope_suffix(const struct event *event, enum event_flag user_only);
