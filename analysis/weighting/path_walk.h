/* Finds the chain of work and waits that decided when a run ended.
 *
 * The walk starts at the end and goes back in time, on one thread at any moment. When it meets the
 * end of a wait that another thread caused, it moves to that thread: the wait itself is not on the
 * path, the other's work is. At a thread's birth it moves to its parent. A wait that no recorded
 * thread ended is on the path as a whole.
 *
 * A thread that hardly ever waits for others stays on the path through such a wait. Its own chain
 * is then as long as the waker's, to within 2%, and the waker may only have held a lock for a
 * moment, between long sleeps or work that nobody waits for. Likewise a thread that has waited for
 * 2% as long as its waker slept just before takes the path back.
 *
 * A thread that spins in a pool or in MPI waits too, and the walk moves on from its last spinning
 * sample.
 *
 * From the holder of a lock the walk comes back to the waiter, unless the holder had just waited
 * too.
 *
 * Where waits were summed, their order is not known. There the walk leaves the thread after a
 * random time, whose mean is the thread's own time between two such waits, for a waker drawn by how
 * often each woke it. That gives each thread its share of the path, though not its exact moments.
 *
 * A birth or a wake-up in a pause is not recorded, so before it the walk goes on from the busiest
 * thread, as it does from the end of a program that runs on. That is a guess.
 *
 * Where a waker was not recorded, the walk may move to a likely one (likely_waker.h). All that it
 * finds from there on is a guess, until it is back on a thread that it had reached without one.
 */
#pragma once

#include "analysis/pools/spin_ends.h"
#include "analysis/weighting/wait_blame.h"

enum step_kind {
    STEP_RUNNING,
    STEP_DELAYED, /* waiting for a CPU */
    STEP_BLOCKED, /* for a timer, a device, or something else outside the recording */
    STEP_UNKNOWN, /* blocked for it is not known whom, or a time whose records were lost */
    STEP_EXITING, /* after the thread's last record */
};

struct path_step {
    enum step_kind kind;
    uint32_t thread;
    uint32_t wait; /* its place among the profile's; NO_ID while running or exiting */
    uint64_t from, to;
    uint64_t length; /* on the path; all of it, unless waits were summed */
    float part;      /* of the thread's running time from `from` to `to` that is on the path */
    float of_rivals; /* the part of a delay that goes to others (rivals.h) */
    bool summed, guessed;
};

typedef VEC(struct path_step) path_steps;

struct path_links {
    uint32_t last_thread;       /* in which the path ends (path_end.h) */
    uint64_t to_ended_children; /* that no waker confirms */
    uint64_t from_spins, from_brief_spins;
};

/* Appends the steps, in no order. The samples are in time order. */
MUST_CHECK struct error *path_walk(const struct profile *profile, const sample_vec *samples,
                                   const spin_ends *spins, path_steps *steps,
                                   struct path_links *links);
