/* All that a run has open on its subject: the rings, the sources that fill them, and the pipeline
 * that they drain into. It knows nothing of files, signals or time limits. Times are the profile's.
 */
#pragma once

#include "record/options.h"
#include "record/sources/counts/counts_source.h"
#include "record/target/live_host.h"

struct measurement {
    event_list events;
    struct watch watch; /* whoever starts the run fills in its tasks */
    struct rings rings;
    struct live_host host;
    struct pipeline *pipeline;
    struct warnings warnings; /* of the present interval */

    struct source_context context;
    VEC(struct record_source) sources; /* in the order of opening */
    struct counts_source counts;

    uint64_t start, end;      /* `end` is 0 until it is stopped */
    uint64_t last_exit;       /* of a thread, in this interval; or 0 */
    uint64_t paused_since;    /* or 0 */
    uint64_t paused;          /* in all, up to then */
    VEC(struct pause) pauses; /* that have ended, and are not yet in a profile */
    bool measured;            /* it has been enabled at some time */
};

#define NO_MEASUREMENT ((struct measurement){.rings.epoll_fd = -1})

/* Chooses the events, and adds them to `description`. Each warning goes on to `listener`. The
 * measurement starts as NO_MEASUREMENT, must not move, and needs its deinit after a failure too. */
MUST_CHECK struct error *measurement_init(struct measurement *measurement,
                                          const struct record_options *options,
                                          struct profile *description, struct tracer *tracer,
                                          struct warnings *listener);
void measurement_deinit(struct measurement *measurement);

/* Opens every source on what the watch names. After closing, it can be opened again. */
MUST_CHECK struct error *measurement_open(struct measurement *measurement,
                                          const struct counts_engine *engine);
void measurement_close(struct measurement *measurement);
/* For a watch without tasks, before the start. The first opens all on one task but the events that
 * report threads and mappings, and sets `ended` if it has. The second closes those too. */
MUST_CHECK struct error *measurement_measure_task(struct measurement *measurement, pid_t task,
                                                  bool *ended);
MUST_CHECK struct error *measurement_remove_task(struct measurement *measurement, pid_t task);
/* From now on it counts as running, or with -D as paused. */
void measurement_mark_start(struct measurement *measurement);
/* Once the pipeline knows the watched threads, and before any record is drained. */
MUST_CHECK struct error *measurement_start(struct measurement *measurement,
                                           const struct pipeline_output *output);
/* Resumes or pauses counting and sampling. */
MUST_CHECK struct error *measurement_enable(struct measurement *measurement, bool enable);

/* Delivers the records so far, or sets `rings.behind` if that takes too long. */
MUST_CHECK struct error *measurement_drain(struct measurement *measurement);
/* To be called a few times a second. */
MUST_CHECK struct error *measurement_tick(struct measurement *measurement);
/* Keeps memory bounded: drops the threads that have exited, and closes the files that are no longer
 * mapped. `named` is the number of earlier intervals that have their names. */
MUST_CHECK struct error *measurement_prune(struct measurement *measurement, uint64_t named);

/* Completes the present output up to now, which it stores. Lists the stacks to carry on. */
MUST_CHECK struct error *measurement_end_interval(struct measurement *measurement, uint64_t *end,
                                                  stack_refs *carried);
MUST_CHECK struct error *measurement_begin_interval(struct measurement *measurement,
                                                    const struct pipeline_output *output,
                                                    const stack_refs *carried);

/* Disables every event, and sets `end`. */
MUST_CHECK struct error *measurement_stop(struct measurement *measurement);
/* After that: drains the rings, and completes the output. */
MUST_CHECK struct error *measurement_finish(struct measurement *measurement);

/* Since the start. */
void measurement_losses(const struct measurement *measurement, uint64_t losses[LOSS_KINDS]);

static inline uint64_t measurement_now(const struct measurement *measurement)
{
    return source_now(&measurement->context);
}
