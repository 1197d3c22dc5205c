/* A table of counter sets that are each opened on one thread. An inherited one, a *family*, also
 * holds all that the thread starts later. */
#pragma once

#include "record/sources/counts/counter_set.h"
#include "record/sources/counts/counts.h"

struct thread_counter {
    struct counter_set *set; /* NULL if it could not be opened, and once its thread has ended */
    pid_t tid;
    uint32_t thread; /* NO_ID until the start, and for a family that has outlived its thread */
    bool shared;     /* it is a family, and has held other threads */
    bool has_rows;   /* from earlier intervals */
    /* By event. */
    bool *lacking;            /* its next row may lack something */
    struct reading *reported; /* what was counted before the start, or is in rows already */
    struct reading seen[];    /* all that it had counted when it was last read */
};

/* Deinit is safe on a zeroed one. */
struct thread_counters {
    struct counts *counts;
    struct counter_plan *plan;
    bool inherit;
    VEC(struct thread_counter *) all;
    struct id_map place_of_tid;
};

void thread_counters_deinit(struct thread_counters *counters);

/* Adds a counter that takes over `set`, which may be NULL. */
MUST_CHECK struct error *thread_counters_add(struct thread_counters *counters, pid_t tid,
                                             uint32_t thread, struct counter_set *set,
                                             struct thread_counter **counter);
/* Before the start: opens a counter on a watched thread, or takes it away again. */
MUST_CHECK struct error *thread_counters_attach(struct thread_counters *counters, pid_t tid);
MUST_CHECK struct error *thread_counters_detach(struct thread_counters *counters, pid_t tid);
/* Finds their threads, and leaves out what they have counted so far. */
MUST_CHECK struct error *thread_counters_start(struct thread_counters *counters);
void thread_counters_enable(const struct thread_counters *counters, bool enable);

/* The last to have been added with `tid`, or NULL. */
struct thread_counter *thread_counters_find(const struct thread_counters *counters, pid_t tid);
MUST_CHECK struct error *thread_counters_renumber(struct thread_counters *counters,
                                                  struct thread_counter *counter, pid_t tid);

MUST_CHECK struct error *thread_counters_read(const struct thread_counters *counters);
/* Adds what they had gained at their last read, and have not reported, to a reading for each event.
 */
void thread_counters_add_gains(const struct thread_counters *counters, struct reading *sums);
/* Reads it for the last time, and closes its descriptors. */
MUST_CHECK struct error *thread_counter_close(const struct thread_counters *counters,
                                              struct thread_counter *counter);
/* Makes rows of what it had gained at its last read. */
MUST_CHECK struct error *thread_counter_report(const struct thread_counters *counters,
                                               struct thread_counter *counter);
/* Closes, reports and removes the counter at that place. The last takes its place. */
MUST_CHECK struct error *thread_counters_settle(struct thread_counters *counters, size_t place);
/* Settles those whose thread has ended, and adds the others' threads to the set. */
MUST_CHECK struct error *thread_counters_review(struct thread_counters *counters,
                                                thread_set *needed);
