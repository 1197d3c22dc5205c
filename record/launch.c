#include "record/launch.h"

#include "record/sources/counts/engines.h"
#include "record/target/proc_records.h"

#include <errno.h>

/* The kernel engine hears of a thread only as it exits, so it cannot end an interval. */
static struct error *choose_engine(const struct record_options *options,
                                   struct measurement *measurement,
                                   const struct counts_engine **engine)
{
    *engine = options->engine == ENGINE_OFF     ? &totals_engine
              : options->engine == ENGINE_TRACE ? &trace_engine
                                                : NULL;
    bool reports_exits = false;
    if (options->engine == ENGINE_KERNEL || (options->engine == ENGINE_AUTO && !options->rotate))
        TRY(kernel_engine_probe(&measurement->watch.cpus, &reports_exits));
    if (reports_exits)
        *engine = &kernel_engine;
    else if (options->engine == ENGINE_KERNEL)
        return error_new(ERROR_UNSUPPORTED, "this kernel does not report the counts of exiting "
                                            "threads\nLeave out --counts kernel.");
    return *engine ? NULL : births_engine_if_fitting(&measurement->context, engine);
}

/* In the kernel's frequency mode, a new thread starts with the period that the first has reached.
 * For faults and the like, that can be all of a short one's. prof's own stays at 1. */
static bool adapts_periods(const struct measurement *measurement)
{
    for (size_t id = 0; id < measurement->events.len; id++) {
        const struct event_spec *spec = &measurement->events.at[id];
        const struct event *event = &measurement->context.description->events.at[id];
        if ((event->flags & EVENT_SAMPLED) && event->frequency && !event_is_clock(spec) &&
            !event_uses_pmu(spec))
            return true;
    }
    return false;
}

/* Events that prof holds itself make the command's main thread an ordinary child, which reports its
 * counts. But prof would be counted too if they were ever enabled by hand. */
static struct error *open_with(const struct record_options *options,
                               struct measurement *measurement, struct tracer *tracer,
                               const struct counts_engine *engine)
{
    struct target *target = tracer->target;
    bool on_self = (engine == &kernel_engine || (!engine->traces && adapts_periods(measurement))) &&
                   !target->is_loaded && !options->delay && !options->control;
    if (!on_self && !target->pid)
        TRY(target_fork(target, options->command));
    if (on_self && !options->sampling.off)
        live_reads_prepare(&measurement->host.reads);
    int refusal = 0;
    if (engine->traces)
        TRY(tracer_seize(tracer, target->pid, &refusal));
    if (refusal)
        TRY(counts_do_without_tracing(&measurement->context, target->pid, &engine));
    measurement->watch.tasks.len = 0;
    TRY(vec_push(&measurement->watch.tasks, target->pid));
    TRY(measurement_open(measurement, engine));
    if (!on_self)
        return NULL;
    TRY(target_fork(target, options->command));
    return engine->attach ? engine->attach(&measurement->counts.counts, target->pid) : NULL;
}

/* Tells the pipeline what the kernel would have, had the events been open at the exec. */
static struct error *replay_exec(struct measurement *measurement, pid_t pid)
{
    struct record_handler handler = {pipeline_handle, measurement->pipeline};
    TRY(proc_records_name((struct task_id){.pid = pid, .tid = pid}, &handler));
    return measurement->context.options->off ? NULL : proc_records_mappings(pid, &handler);
}

struct error *launch_prepare(const struct record_options *options, struct measurement *measurement,
                             struct tracer *tracer)
{
    measurement->watch.inherit = true;
    measurement->watch.start_at_exec = !tracer->target->is_loaded;
    measurement->counts.many_exits = options->duration > 0;
    const struct counts_engine *engine;
    TRY(choose_engine(options, measurement, &engine));
    struct error *error = open_with(options, measurement, tracer, engine);
    /* It takes a descriptor and a ring for each event and CPU, which can be too many. */
    if (error && engine == &kernel_engine && options->engine == ENGINE_AUTO &&
        (error->errnum == EMFILE || measurement->rings.mapping_refused)) {
        error_destroy(error);
        measurement_close(measurement);
        TRY(births_engine_if_fitting(&measurement->context, &engine));
        error = open_with(options, measurement, tracer, engine);
    }
    TRY(error);

    measurement_mark_start(measurement); /* only a thread that prof attached to is older */
    if (tracer->target->is_loaded)
        TRY(replay_exec(measurement, tracer->target->pid));
    uint32_t pid = (uint32_t)tracer->target->pid, thread;
    return pipeline_get_thread(measurement->pipeline, pid, pid, measurement_now(measurement),
                               &thread);
}

struct error *launch_run(char **command, struct tracer *tracer)
{
    target_release(tracer->target);
    /* A signal can stop a traced child on its way to exec. */
    for (bool started = false; !started;) {
        TRY(target_await_exec(tracer->target, command[0], &started));
        if (!started)
            TRY(tracer_reap(tracer));
    }
    return NULL;
}
