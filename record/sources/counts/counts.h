/* Each thread's count of each event. Counting is separate from sampling, and checked on every run:
 * every thread that the kernel told of must have a row, the rows must add up to the total, and what
 * is left over gets a row of its own. */
#pragma once

#include "record/sources/counts/privileged_exec.h"
#include "record/sources/source.h"

struct counts;

/* A way of getting the counts. It adds rows with counts_add_row() as they become known. */
struct counts_engine {
    const char *name;
    bool uses_rings; /* one for each event and CPU */
    bool per_cpu;    /* its counters are tied to CPUs, so one that comes online later is missed */
    bool of_cpus;    /* its rows are CPUs, not threads */
    bool traces;
    bool watches_births; /* it must be woken for each thread record */
    /* It may set counts->state. */
    struct error *(*open)(struct counts *counts);
    /* Before the start: opens counters on a watched thread, or closes them again. May be NULL. */
    struct error *(*attach)(struct counts *counts, pid_t tid);
    struct error *(*detach)(struct counts *counts, pid_t tid);
    /* Once the pipeline knows the watched threads. May be NULL. */
    struct error *(*start)(struct counts *counts);
    /* For counters that have no ring. May be NULL. */
    void (*enable)(struct counts *counts, bool enable);
    /* Takes each record about threads and mappings, after the pipeline has. May be NULL. */
    struct error *(*see_record)(struct counts *counts, const struct record *record);
    /* Before the drain that ends an interval: notes what the counters show. May be NULL. */
    struct error *(*read)(struct counts *counts);
    /* Adds the threads that it is not done with to the set; the others may be dropped. */
    struct error *(*review)(struct counts *counts, thread_set *needed);
    /* After those two: adds an interval's last rows, and fills in `rest`. NULL if it cannot. */
    struct error *(*cut)(struct counts *counts);
    /* The threads outside the set have been dropped. May be NULL. */
    void (*forget)(struct counts *counts, const thread_set *needed);
    /* After all was disabled and drained: adds the last rows, and fills in `rest`. */
    struct error *(*finish)(struct counts *counts);
    /* Also after a failed open. */
    void (*close)(struct counts *counts);
};

struct event_counts {
    struct reading rows; /* their sum, unscaled */
    struct reading rest; /* what was counted, but is in no row */
    uint64_t scaled_rows;
    uint64_t unseen_time; /* of rows that never got a turn on the PMU */
    bool lost;            /* records of some rows never came */
    bool overdrawn;       /* the rows exceed the kernel's total */
};

/* What becomes of the rest. */
enum rest_use {
    REST_IN_ONE_ROW,
    REST_ESTIMATED, /* shared out by the event's samples, where it has any */
    REST_NOT_SHOWN,
};

/* Zeroed, it is closed. */
struct counts {
    const struct counts_engine *engine;
    const struct source_context *context;
    size_t ring_size;
    uint64_t from, to;                  /* the interval; `to` is 0 until it ends */
    uint64_t stopped_at;                /* or 0 */
    uint64_t task_records_lost_earlier; /* in intervals that have ended */
    uint64_t clock_total;               /* of the last interval, if a clock's was exact; else 0 */
    void *state;
    bool enabled;
    bool cutting;    /* an interval is being ended, and another follows */
    bool missed_cpu; /* a CPU ran uncounted, so any row from now on may be short */
    bool incomplete; /* some work was not counted at all; a warning says which */

    struct privileged_execs execs;
    struct id_map pids_past_exec; /* where no calls: event counts any more; see exec_watch.h */
    enum rest_use rest_use;
    VEC(struct event_counts) events;
    thread_set has_row;
    struct id_map sampled_at; /* thread and event to a place in `sampled` */
    u64_vec sampled;          /* weights, for estimates */
};

MUST_CHECK struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                                     const struct source_context *context, size_t ring_size);
/* Call this once the pipeline knows the watched threads, before any record is drained. */
MUST_CHECK struct error *counts_start(struct counts *counts, uint64_t time);
void counts_enable(struct counts *counts, bool enable, uint64_t time);
MUST_CHECK struct error *counts_see_sample(struct counts *counts, uint32_t thread,
                                           const struct sample *sample);
/* Takes each record about threads and mappings, after the pipeline has. */
MUST_CHECK struct error *counts_see_record(struct counts *counts, const struct record *record);
/* The first step in ending an interval. Drain the rings after it. */
MUST_CHECK struct error *counts_read(struct counts *counts);
/* Adds the threads that must not be dropped yet to the set. */
MUST_CHECK struct error *counts_keep_threads(struct counts *counts, thread_set *needed);
/* The same, after doing what counts_finish() does. Counting goes on from zero. */
MUST_CHECK struct error *counts_rotate(struct counts *counts, uint64_t time, thread_set *needed);
MUST_CHECK struct error *counts_forget_threads(struct counts *counts, const thread_set *needed);
/* Adds the last rows, the remainders and the totals. */
MUST_CHECK struct error *counts_finish(struct counts *counts, uint64_t time);
void counts_close(struct counts *counts);

/* For engines: a thread's or a CPU's joined, unscaled reading. */
MUST_CHECK struct error *counts_add_row(struct counts *counts, enum count_owner owner, uint32_t id,
                                        uint32_t event, struct reading reading,
                                        enum count_status status);
/* The same for what each event's reading has gained over `reported`, which starts at zero and which
 * it brings up to date. */
MUST_CHECK struct error *counts_add_gains(struct counts *counts, enum count_owner owner,
                                          uint32_t id, const struct reading *readings,
                                          struct reading *reported);
/* Makes a thread's rows incomplete, even those that have been written. */
MUST_CHECK struct error *counts_doubt_row(struct counts *counts, uint32_t thread, uint32_t event);
MUST_CHECK struct error *counts_doubt_rows(struct counts *counts, uint32_t thread);

static inline bool counts_has_row(const struct counts *counts, uint32_t thread)
{
    return thread < counts->has_row.len && counts->has_row.at[thread];
}

/* For a thread that had rows in earlier intervals, and gets none in this one. */
static inline void counts_clear_row(struct counts *counts, uint32_t thread)
{
    if (counts_has_row(counts, thread))
        counts->has_row.at[thread] = false;
}

/* How many of the threads have no row yet. */
size_t counts_rows_missing(const struct counts *counts);

static inline const struct thread_info *counts_thread(const struct counts *counts, uint32_t thread)
{
    return pipeline_thread(counts->context->pipeline, thread);
}

static inline bool counts_may_lack_threads(const struct counts *counts)
{
    return counts->context->rings->losses[LOSS_TASK_RECORDS];
}
