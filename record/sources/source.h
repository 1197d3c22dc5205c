/* A source opens events of one kind, and turns their records into samples or counts: CPU samples,
 * each thread's counts, waits. record/measurement.c lists the sources, and calls each in turn.
 *
 *     create, needs, open, start, then any of enable, see_*, tick, keep/forget and rotate,
 *     then finish, close, destroy
 *
 * If the rings do not fit, or threads start during an attach, open and close repeat before start.
 * Every time here is the profile's, and every thread an id of the pipeline's. */
#pragma once

#include "ingest/pipeline.h"
#include "record/rings/budget.h"
#include "record/rings/rings.h"
#include "record/sources/sampling_options.h"
#include "record/target/tracer.h"

/* What the sources share. It outlives them. */
struct source_context {
    const struct sampling_options *options;
    const event_list *events;
    /* The run's events, the first of which are those above. A source adds its own when created. */
    struct profile *description;
    const struct watch *watch;
    struct rings *rings;
    struct pipeline *pipeline;

    struct tracer *tracer;
    struct warnings *warnings;
    uint64_t time_offset; /* from CLOCK_MONOTONIC, which the records have */
    /* For thread and mapping records: hands each to the pipeline, and then to every see_record. */
    struct record_handler task_records;
};

static inline uint64_t source_now(const struct source_context *context)
{
    return clock_ns(CLOCK_MONOTONIC) + context->time_offset;
}

/* Any may be NULL. */
struct source_ops {
    /* Adds what its rings ask of the budget of locked memory. */
    void (*needs)(void *self, struct ring_needs *needs);
    struct error *(*open)(void *self, const struct ring_plan *plan);
    /* The pipeline knows the watched threads and has its output. No record has been drained. */
    struct error *(*start)(void *self, uint64_t time);
    /* Resumes or pauses what is not a pausable ring. The same call may come twice. */
    struct error *(*enable)(void *self, bool enable, uint64_t time);

    /* Comes while the pipeline still has the thread's old name. */
    struct error *(*see_rename)(void *self, const struct record *record);
    struct error *(*see_record)(void *self, const struct record *record);
    /* Sees each CPU sample. */
    struct error *(*see_sample)(void *self, uint32_t thread, const struct sample *sample);
    /* Comes whenever the loop has woken and drained the rings. */
    struct error *(*drained)(void *self);
    /* Comes a few times a second. */
    struct error *(*tick)(void *self);

    /* Adds the threads that it is not done with to the set. */
    struct error *(*keep_threads)(void *self, thread_set *needed);
    /* Those outside the set have been dropped, and their ids will be used again. */
    struct error *(*forget_threads)(void *self, const thread_set *needed);

    /* Comes just before the drain that ends a file. */
    struct error *(*prepare_rotation)(void *self);
    /* Completes the file up to `time`, and goes on from zero. It does the work of keep_threads too,
     * and lists the stacks that it will need in the next file. */
    struct error *(*rotate)(void *self, uint64_t time, thread_set *needed, stack_refs *carried);

    /* All is stopped and drained: it adds its last samples and counts. */
    struct error *(*finish)(void *self, uint64_t time);
    /* Closes what is not a ring. It comes before the rings go, and after a failed open too. */
    void (*close)(void *self);
    void (*destroy)(void *self);
};

struct record_source {
    const struct source_ops *ops;
    void *self;
};
