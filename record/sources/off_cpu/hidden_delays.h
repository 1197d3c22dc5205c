/* The time from a wake-up that no record shows until the thread ran.
 *
 * An ordinary user sees no wake-ups, and root none from other programs. So a server that is starved
 * of CPU would seem to wait for its clients. The scheduler adds up each thread's time in a run
 * queue
 * (/proc/TID/schedstat). What that has grown by between two readings, less the delays that records
 * show, is shared equally among the waits whose wake-ups were unseen, none getting more than its
 * length. What the thread has to write is held back until then. */
#pragma once

#include "profile/wait.h"
#include "record/sources/off_cpu/state_window.h"

/* A wait that still counts as blocked to its end. */
struct unsplit_wait {
    uint32_t window, wait; /* places among those held; the open window follows them */
    uint32_t stack;
    uint64_t length, end;
};

/* One thread's. Zeroed, it is empty. */
struct hidden_delays {
    VEC(struct unsplit_wait) unsplit;
    VEC(struct state_window) windows; /* held, if any wait is unsplit */
    VEC(struct wait) waits;           /* likewise */

    bool has_total;
    uint64_t total;   /* the scheduler's, at the last reading that was used */
    uint64_t known;   /* delays that have ended since, and are accounted for */
    uint64_t present; /* the delay that has not ended; the scheduler adds it when it does */
    uint64_t mean;    /* what each wait was given by that reading */

    uint64_t read_at, read_total; /* a reading that the records have yet to reach; or 0 */
};

/* Splits the waits, which have all ended before the reading, and uses that up. */
MUST_CHECK struct error *hidden_delays_split(struct hidden_delays *delays,
                                             struct state_window *open);
/* The same where no reading will come: they are taken to be like those before. */
MUST_CHECK struct error *hidden_delays_guess(struct hidden_delays *delays,
                                             struct state_window *open);
void hidden_delays_deinit(struct hidden_delays *delays);

/* Some of the thread's time has gone unrecorded, so the next reading tells nothing yet. */
static inline void hidden_delays_lose_track(struct hidden_delays *delays)
{
    delays->has_total = false;
    delays->read_at = 0;
}
