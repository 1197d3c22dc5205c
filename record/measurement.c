#include "record/measurement.h"

#include "base/text.h"
#include "events/cpus.h"
#include "record/event_plan.h"
#include "record/rings/late_losses.h"
#include "record/sources/command_lines.h"
#include "record/sources/cpu.h"
#include "record/sources/off_cpu/off_cpu.h"
#include "record/sources/rests.h"

#include <errno.h>
#include <sched.h>

/* Calls an operation of each source that has it, up to the first error. */
#define EACH_SOURCE(measurement, operation, ...)                                                   \
    ({                                                                                             \
        struct error *each_error_ = NULL;                                                          \
        vec_for_each (each_, &(measurement)->sources) {                                            \
            if (!each_error_ && each_->ops->operation)                                             \
                each_error_ = each_->ops->operation(each_->self, ##__VA_ARGS__);                   \
        }                                                                                          \
        each_error_;                                                                               \
    })

static struct error *see_sample(void *context, uint32_t thread, const struct sample *sample)
{
    struct measurement *measurement = context;
    return EACH_SOURCE(measurement, see_sample, thread, sample);
}

/* Without samples, mappings only show that an exec went through, and no file need be opened. */
static struct error *handle_task_record(void *context, uint32_t event, const struct record *record)
{
    struct measurement *measurement = context;
    bool mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (record->type == PERF_RECORD_EXIT) {
        measurement->last_exit = record->time + measurement->context.time_offset;
        TRY(live_reads_catch_up(&measurement->host.reads, record->time));
    }
    if (record->type == PERF_RECORD_COMM)
        TRY(EACH_SOURCE(measurement, see_rename, record));
    if (!mapping || !measurement->context.options->off)
        TRY(pipeline_handle(measurement->pipeline, event, record));
    return EACH_SOURCE(measurement, see_record, record);
}

/* Samplers come first: on arm64, one opened after a counter of the same event misses most of it. */
static struct error *create_sources(struct measurement *measurement, bool writes_file)
{
    static const struct source_ops none = {0};
    struct source_context *context = &measurement->context;
    TRY(vec_push(&measurement->sources, (struct record_source){.ops = &none}));
    TRY(cpu_source_create(context, vec_last(&measurement->sources)));
    if (context->options->off_cpu) {
        TRY(vec_push(&measurement->sources, (struct record_source){.ops = &none}));
        TRY(off_cpu_source_create(context, vec_last(&measurement->sources)));
    }
    if (writes_file && rests_are_wanted(context)) {
        TRY(vec_push(&measurement->sources, (struct record_source){.ops = &none}));
        TRY(rests_source_create(context, vec_last(&measurement->sources)));
    }
    if (writes_file) {
        TRY(vec_push(&measurement->sources, (struct record_source){.ops = &none}));
        TRY(command_lines_source_create(context, vec_last(&measurement->sources)));
    }
    measurement->counts.context = context;
    return vec_push(&measurement->sources, counts_source(&measurement->counts));
}

struct error *measurement_init(struct measurement *measurement,
                               const struct record_options *options, struct profile *description,
                               struct tracer *tracer, struct warnings *listener)
{
    measurement->warnings.parent = listener;

    TRY(plan_events(options, &measurement->events, description));
    TRY(warnings_copy(&measurement->warnings, &description->warnings, SCOPE_RUN));

    struct watch *watch = &measurement->watch;
    watch->paused = options->delay > 0;
    watch->named_threads_only = options->tids.len > 0;
    measurement->measured = !watch->paused;
    TRY(cpus_online(&watch->cpus));

    struct pipeline_options ingest = {
        .host = live_host_interface(&measurement->host),
        .time_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC),
        .ignores_births = watch->named_threads_only,
        .native = options->sampling.native || options->sampling.off ||
                  options->sampling.call_graph != CALL_GRAPH_DWARF,
        .warnings = &measurement->warnings,
        .see_sample = see_sample,
        .context = measurement,
    };
    TRY(pipeline_create(&ingest, &measurement->pipeline));
    measurement->context = (struct source_context){
        .options = &options->sampling,
        .events = &measurement->events,
        .description = description,
        .watch = watch,
        .rings = &measurement->rings,
        .pipeline = measurement->pipeline,

        .tracer = tracer,
        .warnings = &measurement->warnings,
        .time_offset = ingest.time_offset,
        .task_records = {handle_task_record, measurement},
    };
    return create_sources(measurement, options->output);
}

void measurement_deinit(struct measurement *measurement)
{
    vec_free(&measurement->pauses);
    measurement_close(measurement);
    vec_for_each (source, &measurement->sources) {
        if (source->ops->destroy)
            source->ops->destroy(source->self);
    }
    vec_free(&measurement->sources);
    pipeline_destroy(measurement->pipeline);
    live_host_deinit(&measurement->host);
    warnings_deinit(&measurement->warnings);
    vec_free(&measurement->watch.cpus);
    vec_free(&measurement->watch.chosen_cpus);
    vec_free(&measurement->watch.tasks);
    events_deinit(&measurement->events);
}

static struct error *open_planned(struct measurement *measurement, const struct ring_plan *plan)
{
    TRY(rings_init(&measurement->rings));
    return EACH_SOURCE(measurement, open, plan);
}

static struct error *warn_of_small_rings(struct measurement *measurement,
                                         const struct ring_needs *needs,
                                         const struct ring_plan *plan)
{
    bool by_limit =
        !needs->sample_ring && plan->sample_ring < MAX_PLANNED_RING && !budget_is_unlimited();
    const char *remedy = !by_limit ? "a larger -m"
                         : budget_lacks_capability()
                             ? "CAP_IPC_LOCK (docker run --cap-add IPC_LOCK)"
                             : "more locked memory (ulimit -l)";
    return warnings_add(&measurement->warnings, WARNING_SMALL_RINGS,
                        "the rings have room for only %s of stack in each sample; %s or a "
                        "lower rate gives more",
                        text_size(plan->stack_copy).text, remedy);
}

/* The user's other rings take from the same budget unseen, so a refusal lowers the plan. */
struct error *measurement_open(struct measurement *measurement, const struct counts_engine *engine)
{
    measurement->counts.engine = engine;
    measurement->watch.prompt_births = engine->watches_births;
    struct ring_needs needs = {
        .budget = budget_available(measurement->watch.cpus.len),
        .page_size = (size_t)getpagesize(),
        .cpus = measurement->watch.cpus.len,
    };
    vec_for_each (source, &measurement->sources) {
        if (source->ops->needs)
            source->ops->needs(source->self, &needs);
    }
    for (;;) {
        struct ring_plan plan = budget_plan(&needs);
        size_t cost = budget_cost(&needs, &plan);
        struct error *error = open_planned(measurement, &plan);
        if (!error && needs.samplers)
            TRY(fd_table_check_room());
        if (!error && needs.samplers && plan.stack_copy < needs.stack_copy / 2)
            return warn_of_small_rings(measurement, &needs, &plan);
        if (!error || !measurement->rings.mapping_refused || cost > needs.budget)
            return error;
        error_destroy(error);
        measurement_close(measurement);
        needs.budget = cost / 4 * 3;
    }
}

void measurement_close(struct measurement *measurement)
{
    vec_for_each (source, &measurement->sources) {
        if (source->ops->close)
            source->ops->close(source->self);
    }
    live_reads_close(&measurement->host.reads);
    rings_deinit(&measurement->rings);
}

struct error *measurement_measure_task(struct measurement *measurement, pid_t task, bool *ended)
{
    struct counts *counts = &measurement->counts.counts;
    TRY(rings_add_task(&measurement->rings, task, OTHER_RINGS, ended));
    return *ended ? NULL : counts->engine->attach(counts, task);
}

struct error *measurement_remove_task(struct measurement *measurement, pid_t task)
{
    struct counts *counts = &measurement->counts.counts;
    rings_remove_task(&measurement->rings, task);
    return counts->engine->detach(counts, task);
}

void measurement_mark_start(struct measurement *measurement)
{
    measurement->start = measurement_now(measurement);
    measurement->context.description->sources.at[0].start = measurement->start;
    measurement->paused_since = measurement->measured ? 0 : measurement->start;
}

struct error *measurement_start(struct measurement *measurement,
                                const struct pipeline_output *output)
{
    TRY(pipeline_set_output(measurement->pipeline, output, NULL));
    const struct sampling_options *options = measurement->context.options;
    if (!options->off && options->call_graph == CALL_GRAPH_DWARF)
        TRY(live_reads_open(&measurement->host.reads, &measurement->rings, &measurement->watch.cpus,
                            &measurement->warnings));
    return EACH_SOURCE(measurement, start, measurement->start);
}

/* Accounts for the present pause, if there is one, up to `until`. */
static struct error *add_pause(struct measurement *measurement, uint64_t until)
{
    struct pause pause = {.from = measurement->paused_since, .to = until};
    if (!pause.from || pause.to <= pause.from)
        return NULL;
    measurement->paused += pause.to - pause.from;
    measurement->paused_since = until;
    return vec_push(&measurement->pauses, pause);
}

struct error *measurement_enable(struct measurement *measurement, bool enable)
{
    uint64_t now = measurement_now(measurement);
    TRY(add_pause(measurement, now));
    measurement->paused_since = enable ? 0 : now;
    measurement->measured |= enable;
    /* A thread that is being made during the first round can inherit the old state. */
    for (int round = 0; round < 2; round++) {
        if (enable)
            rings_enable(&measurement->rings, true);
        TRY(EACH_SOURCE(measurement, enable, enable, now));
        if (!enable)
            rings_enable(&measurement->rings, false);
    }
    return NULL;
}

struct error *measurement_drain(struct measurement *measurement)
{
    TRY(rings_drain_awhile(&measurement->rings));
    TRY(live_reads_update(&measurement->host.reads));
    return EACH_SOURCE(measurement, drained);
}

struct error *measurement_tick(struct measurement *measurement)
{
    return EACH_SOURCE(measurement, tick);
}

/* Cheaper than /proc, and allowed for any thread. A zombie is still there. */
static bool has_vanished(const struct pipeline *pipeline, uint32_t thread)
{
    if (pipeline_thread(pipeline, thread)->end)
        return false;
    pid_t tid = (pid_t)pipeline_present_tid(pipeline, thread);
    return tid > 0 && sched_getscheduler(tid) < 0 && errno == ESRCH;
}

/* Ends the threads whose exit record was lost. The rings are drained after the first look, so that
 * a thread's last records still find it. */
static struct error *end_vanished_threads(struct measurement *measurement)
{
    struct pipeline *pipeline = measurement->pipeline;
    AUTO_VEC id_vec vanished = {0};
    vec_for_each (thread, pipeline_threads(pipeline)) {
        if (has_vanished(pipeline, *thread))
            TRY(vec_push(&vanished, *thread));
    }
    if (vanished.len)
        TRY(rings_drain(&measurement->rings));
    vec_for_each (thread, &vanished) {
        if (has_vanished(pipeline, *thread))
            TRY(pipeline_end_thread(pipeline, *thread, measurement_now(measurement)));
    }
    return NULL;
}

static struct error *drop_threads(struct measurement *measurement, const thread_set *needed)
{
    TRY(pipeline_drop_threads(measurement->pipeline, needed));
    return EACH_SOURCE(measurement, forget_threads, needed);
}

struct error *measurement_prune(struct measurement *measurement, uint64_t named)
{
    TRY(end_vanished_threads(measurement));
    AUTO_VEC thread_set needed = {0};
    TRY(pipeline_find_needed(measurement->pipeline, &needed));
    TRY(EACH_SOURCE(measurement, keep_threads, &needed));
    TRY(drop_threads(measurement, &needed));
    return pipeline_release_files(measurement->pipeline, named);
}

struct error *measurement_end_interval(struct measurement *measurement, uint64_t *end,
                                       stack_refs *carried)
{
    struct rings *rings = &measurement->rings;
    TRY(rings_drain(rings)); /* so that little lies between the counts and the cut */
    TRY(end_vanished_threads(measurement));
    TRY(EACH_SOURCE(measurement, prepare_rotation));
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    TRY(rings_drain_until(rings, now));
    *end = now + measurement->context.time_offset;
    measurement->last_exit = 0;
    TRY(add_pause(measurement, *end));

    AUTO_VEC thread_set needed = {0};
    TRY(pipeline_find_needed(measurement->pipeline, &needed));
    vec_for_each (source, &measurement->sources) {
        if (source->ops->rotate)
            TRY(source->ops->rotate(source->self, *end, &needed, carried));
        TRY(pipeline_find_needed(measurement->pipeline, &needed)); /* it may have met a thread */
    }
    return drop_threads(measurement, &needed);
}

struct error *measurement_begin_interval(struct measurement *measurement,
                                         const struct pipeline_output *output,
                                         const stack_refs *carried)
{
    CLEANUP(warnings_deinit) struct warnings last = measurement->warnings;
    measurement->warnings = (struct warnings){.parent = last.parent};
    TRY(warnings_copy(&measurement->warnings, &last, SCOPE_RUN));
    return pipeline_set_output(measurement->pipeline, output, carried);
}

struct error *measurement_stop(struct measurement *measurement)
{
    bool was_paused = measurement->paused_since;
    TRY(measurement_enable(measurement, false));
    rings_stop(&measurement->rings);
    measurement->end = measurement_now(measurement);
    return was_paused ? add_pause(measurement, measurement->end) : NULL;
}

/* The loop can be a tick late to see an attached thread end, and its exit record is not. */
static void end_at_last_exit(struct measurement *measurement)
{
    if (!measurement->watch.named_threads_only || measurement->paused || !measurement->last_exit)
        return;
    vec_for_each (id, pipeline_threads(measurement->pipeline)) {
        if (!pipeline_thread(measurement->pipeline, *id)->end)
            return;
    }
    measurement->end = MIN(measurement->end, MAX(measurement->last_exit, measurement->start));
}

struct error *measurement_finish(struct measurement *measurement)
{
    TRY(rings_drain(&measurement->rings));
    end_at_last_exit(measurement);
    TRY(late_losses_collect(&measurement->rings, &measurement->warnings));
    TRY(rings_settle_losses(&measurement->rings));
    return EACH_SOURCE(measurement, finish, measurement->end);
}

void measurement_losses(const struct measurement *measurement, uint64_t losses[LOSS_KINDS])
{
    memcpy(losses, measurement->rings.losses, sizeof(measurement->rings.losses));
    losses[LOSS_THROTTLES] = pipeline_totals(measurement->pipeline)->throttles;
}
