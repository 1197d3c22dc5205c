#include "record/launch.h"

#include "base/file.h"
#include "record/sources/counts/engines.h"
#include "record/target/ptrace_safety.h"

/* `auto` leaves the kernel engine where that cannot give every thread a row: threads that outlive
 * the run report nothing, and neither does the one that holds the counters. */
static struct error *choose_engine(const struct record_options *options, const struct watch *watch,
                                   const struct counts_engine **engine)
{
    *engine = options->engine == ENGINE_OFF ? &totals_engine : &trace_engine;
    bool suits = !options->duration && !options->delay && !options->control && !options->rotate;
    if (options->engine != ENGINE_KERNEL && (options->engine != ENGINE_AUTO || !suits))
        return NULL;
    bool works;
    TRY(kernel_engine_probe(&watch->cpus, &works));
    if (works)
        *engine = &kernel_engine;
    else if (options->engine == ENGINE_KERNEL)
        return error_new(ERROR_UNSUPPORTED, "this kernel does not report the counts of exiting "
                                            "threads\nLeave out --counts kernel.");
    return NULL;
}

static struct error *seize(const struct record_options *options, struct measurement *measurement,
                           struct tracer *tracer, const struct counts_engine **engine)
{
    int refusal;
    TRY(tracer_seize(tracer, tracer->target->pid, &refusal));
    if (!refusal)
        return NULL;
    *engine = &family_engine;
    return counts_warn_untraced(&measurement->warnings, options->command[0],
                                ptrace_explain_refusal(tracer->target->pid));
}

/* Events that prof holds itself make the command's main thread an ordinary child. But prof would
 * then be counted too if they were ever enabled by hand. */
static struct error *open_on_self(const struct record_options *options,
                                  struct measurement *measurement, struct tracer *tracer)
{
    TRY(vec_push(&measurement->watch.tasks, 0));
    TRY(measurement_open(measurement, &kernel_engine));
    return target_fork(tracer->target, options->command);
}

static struct error *open_on_child(const struct record_options *options,
                                   struct measurement *measurement, struct tracer *tracer,
                                   const struct counts_engine *engine)
{
    TRY(target_fork(tracer->target, options->command));
    if (engine == &trace_engine)
        TRY(seize(options, measurement, tracer, &engine));
    TRY(vec_push(&measurement->watch.tasks, tracer->target->pid));
    return measurement_open(measurement, engine);
}

struct error *launch_prepare(const struct record_options *options, struct measurement *measurement,
                             struct tracer *tracer)
{
    measurement->watch.inherit = measurement->watch.start_at_exec = true;
    const struct counts_engine *engine;
    TRY(choose_engine(options, &measurement->watch, &engine));
    char program[PATH_MAX];
    if (engine == &trace_engine && file_find_program(options->command[0], program) &&
        exec_gains_rights(program))
        engine = &family_engine;
    bool on_self = engine == &kernel_engine && !options->delay && !options->control;
    TRY(on_self ? open_on_self(options, measurement, tracer)
                : open_on_child(options, measurement, tracer, engine));

    measurement_mark_start(measurement);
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
