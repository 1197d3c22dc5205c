/* Each thread's count of each event. Counting is separate from sampling, and checked on every run:
 * every thread that the kernel told of must have a row, the rows must add up to the total, and what
 * is left over gets a row of its own. */
#pragma once

#include "ingest/pipeline.h"
#include "record/options.h"
#include "record/rings/rings.h"
#include "record/sources/counts/privileged_exec.h"
#include "record/target/tracer.h"

struct counts_setup {
    const event_list *events; /* the profile has them under the same ids */
    const struct watch *watch;
    struct pipeline *pipeline;
    struct rings *rings;
    struct tracer *tracer;
    size_t ring_size;
};

struct counts;

/* A way of getting the counts. It adds rows with counts_add_row() as they become known. */
struct counts_engine {
    const char *name;
    bool uses_rings; /* one for each event and CPU */
    /* Opens counters on what is watched. It may set counts->state. */
    struct error *(*open)(struct counts *counts);
    /* Once the pipeline knows the watched threads. May be NULL. */
    struct error *(*start)(struct counts *counts);
    /* For counters that have no ring. May be NULL. */
    void (*enable)(struct counts *counts, bool enable);
    /* Before the drain that ends an interval: notes what the counters show. May be NULL. */
    struct error *(*read)(struct counts *counts);
    /* Adds the threads that it is not done with to the set; the others may be dropped. */
    struct error *(*review)(struct counts *counts, thread_set *needed);
    /* After those two: adds an interval's last rows, and fills in `rest`. NULL if it cannot. */
    struct error *(*cut)(struct counts *counts);
    /* May be NULL. */
    struct error *(*renumber)(struct counts *counts, const id_vec *new_ids);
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
    struct counts_setup setup;
    void *state;
    bool enabled;
    bool cutting;      /* an interval is being ended, and another follows */
    bool missed_cpu;   /* a CPU ran uncounted, so any row from now on may be short */
    bool incomplete;   /* some work was not counted at all; a remark says which */
    bool lost_earlier; /* thread records, in an interval that has ended */
    struct privileged_execs execs;
    enum rest_use rest_use;
    VEC(struct event_counts) events;
    thread_set has_row;
    struct id_map sampled_at; /* thread and event to a place in `sampled` */
    u64_vec sampled;          /* weights, for estimates */
};

extern const struct counts_engine kernel_engine; /* exiting threads report their counts */
extern const struct counts_engine trace_engine;  /* a counter set on each thread, from its birth */
extern const struct counts_engine family_engine; /* one on each watched thread and its offspring */
extern const struct counts_engine totals_engine; /* the same, with no rows */
extern const struct counts_engine cpu_engine;    /* one on each CPU */

/* Whether this kernel reports each exiting thread's counts. It starts a child process, so call it
 * before any event is open. */
MUST_CHECK struct error *kernel_engine_probe(const int_vec *cpus, bool *works);

MUST_CHECK struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                                     const struct counts_setup *setup);
/* Call this once the pipeline knows the watched threads, before any record is drained. */
MUST_CHECK struct error *counts_start(struct counts *counts);
void counts_enable(struct counts *counts, bool enable);
MUST_CHECK struct error *counts_see_sample(struct counts *counts, const struct sample *sample);
/* Takes each record about threads and mappings, after the pipeline has. */
MUST_CHECK struct error *counts_see_record(struct counts *counts, const struct record *record);
/* The first step in ending an interval. Drain the rings after it. */
MUST_CHECK struct error *counts_read(struct counts *counts);
/* Adds the threads that must not be dropped yet to the set. With `ends_interval`, it first does
 * what counts_finish() does, and counting goes on from zero. */
MUST_CHECK struct error *counts_review(struct counts *counts, bool ends_interval,
                                       thread_set *needed);
/* Follows tasks_renumber(). */
MUST_CHECK struct error *counts_renumber(struct counts *counts, const id_vec *new_ids);
/* Adds the totals and remainders to the profile, whose source has its end time. */
MUST_CHECK struct error *counts_finish(struct counts *counts);
void counts_close(struct counts *counts);

/* Says that a process is not traced; `reason` follows its name. */
MUST_CHECK struct error *counts_remark_untraced(struct profile *profile, const char *name,
                                                const char *reason);

/* For engines: a thread's or a CPU's joined, unscaled reading. */
MUST_CHECK struct error *counts_add_row(struct counts *counts, enum count_owner owner, uint32_t id,
                                        uint32_t event, struct reading reading,
                                        enum count_status status);
/* The same for what each event's reading has gained over `told`, which starts at zero and which it
 * brings up to date. */
MUST_CHECK struct error *counts_add_gains(struct counts *counts, enum count_owner owner,
                                          uint32_t id, const struct reading *readings,
                                          struct reading *told, enum count_status status);
/* Makes a thread's rows incomplete, even those that have been written. */
MUST_CHECK struct error *counts_doubt_rows(struct counts *counts, uint32_t thread);

static inline bool counts_has_row(const struct counts *counts, uint32_t thread)
{
    return thread < counts->has_row.len && counts->has_row.at[thread];
}

static inline struct profile *counts_profile(const struct counts *counts)
{
    return counts->setup.pipeline->profile;
}

static inline bool counts_may_lack_threads(const struct counts *counts)
{
    return counts->lost_earlier || counts_profile(counts)->losses[LOSS_TASK_RECORDS];
}
