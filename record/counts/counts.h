/* Each thread's count of each event. Counting is separate from sampling, and checked on every run:
 * the rows must add up to the kernel's total, and what is left over gets a row of its own. */
#pragma once

#include "record/options.h"
#include "record/pipeline.h"
#include "record/rings.h"

struct counts_setup {
    const event_list *events; /* the profile has them under the same ids */
    const struct watch *watch;
    struct pipeline *pipeline;
    struct rings *rings;
    size_t ring_size;
};

struct counts;

/* A way of getting the counts. It adds rows with counts_add_row() as they become known. */
struct counts_engine {
    const char *name;
    bool uses_rings;        /* one for each event and CPU */
    bool estimates_threads; /* it has no rows, so they are derived from the samples */
    /* Before the target starts. It may set counts->state. */
    struct error *(*open)(struct counts *counts);
    /* After the rings were disabled and drained: adds the last rows, and fills in the totals. */
    struct error *(*finish)(struct counts *counts);
    /* Also after a failed open. */
    void (*close)(struct counts *counts);
};

struct event_counts {
    struct reading total;
    struct reading rows; /* their sum, unscaled */
    uint64_t scaled_rows;
    enum count_status status; /* the worst of the rows */
    bool lost;                /* records of some rows never came */
};

/* Zeroed, it is closed. */
struct counts {
    const struct counts_engine *engine;
    struct counts_setup setup;
    void *state;
    VEC(struct event_counts) events;
    struct id_map sampled_at; /* thread and event to a place in `sampled` */
    u64_vec sampled;          /* weights, for estimates */
};

extern const struct counts_engine kernel_engine, totals_engine, estimating_engine;

/* Whether this kernel reports each exiting thread's counts. It starts a child process. */
MUST_CHECK struct error *kernel_engine_probe(const int_vec *cpus, bool *works);

/* Call this before any event is open. */
MUST_CHECK struct error *counts_choose_engine(enum count_engine wanted, const struct watch *watch,
                                              struct profile *profile,
                                              const struct counts_engine **engine);
MUST_CHECK struct error *counts_open(struct counts *counts, const struct counts_engine *engine,
                                     const struct counts_setup *setup);
MUST_CHECK struct error *counts_see_sample(struct counts *counts, const struct sample *sample);
/* Adds the totals and remainders to the profile, whose source has its end time. */
MUST_CHECK struct error *counts_finish(struct counts *counts);
void counts_close(struct counts *counts);

/* For engines: one thread's joined, unscaled reading. */
MUST_CHECK struct error *counts_add_row(struct counts *counts, uint32_t thread, uint32_t event,
                                        struct reading reading, enum count_status status);
