/* What the engines that open counters on threads have in common. A thread counter is a counter set
 * on one thread. A family's is inherited, so it also holds all that the thread starts later; it
 * makes a row only if the thread has started nothing. The totals are the sum of these, because a
 * second set of counters would take the PMU's room from the first. */
#pragma once

#include "record/sources/counts/counter_set.h"
#include "record/sources/counts/counts.h"

struct thread_counter {
    struct counter_set *set; /* NULL if it could not be opened */
    pid_t tid;
    uint32_t thread; /* NO_ID until the start */
    bool family;
    bool shared;   /* its counter set has held other threads too */
    bool in_use;   /* one of those lives */
    bool has_rows; /* from earlier intervals */
    enum count_status status;
    /* By event; these two lie after `readings`. */
    struct reading *seen;      /* all that it had counted when it was last read */
    struct reading *reported;  /* how much of that is in earlier intervals */
    struct reading readings[]; /* those of its earlier counter sets */
};

/* The state of such an engine. */
struct thread_counters {
    struct counter_plan plan;
    VEC(struct thread_counter *) all;
    struct id_map single_at; /* the tid of a thread counter that is no family's, to its place */
    size_t escaped,
        strays; /* threads under no counter set: those that have ended, and the others */
};

/* Opens a thread counter for each watched task. */
MUST_CHECK struct error *thread_counters_open(struct counts *counts, bool families);
MUST_CHECK struct error *thread_counters_start(struct counts *counts);
void thread_counters_enable(struct counts *counts, bool enable);
MUST_CHECK struct error *thread_counters_read(struct counts *counts);
MUST_CHECK struct error *thread_counters_review(struct counts *counts, thread_set *needed);
MUST_CHECK struct error *thread_counters_cut(struct counts *counts);
void thread_counters_forget(struct counts *counts, const thread_set *needed);
MUST_CHECK struct error *thread_counters_finish(struct counts *counts);
void thread_counters_close(struct counts *counts);

/* Adds a thread counter with no counter set yet. */
MUST_CHECK struct error *thread_counters_add(struct counts *counts, pid_t tid, uint32_t thread,
                                             struct thread_counter **counter);
/* Gives a thread counter a new counter set, and keeps what the old one has counted. */
MUST_CHECK struct error *thread_counters_install(struct counts *counts,
                                                 struct thread_counter *counter, bool family,
                                                 enum counter_start start);
/* NULL if there is none, or it is a family's. */
struct thread_counter *thread_counters_find(const struct counts *counts, pid_t tid);
MUST_CHECK struct error *thread_counters_renumber(struct counts *counts,
                                                  struct thread_counter *counter, pid_t tid);
/* Turns the thread counter of a thread that has exited into its row, and frees it. */
MUST_CHECK struct error *thread_counters_settle(struct counts *counts,
                                                struct thread_counter *counter);
