#include "record/session.h"

#include "base/file.h"
#include "record/attach.h"
#include "record/call_events.h"
#include "record/description.h"
#include "record/ending.h"
#include "record/launch.h"
#include "record/loop.h"
#include "record/sources/counts/engines.h"

#include <signal.h>

/* The parts of a run. Each owns its own state; this file only puts their steps in order. */
struct session {
    const struct record_options *options;
    struct profile *description;
    struct target target;
    struct tracer tracer;
    struct control control;
    struct measurement measurement;
    struct recording recording;
    struct observer_queue queue;
    struct loop_parts loop;
    uint64_t earlier_children; /* their CPU time */
};

static struct error *prepare(struct session *session)
{
    const struct record_options *options = session->options;
    struct measurement *measurement = &session->measurement;
    TRY(target_init(&session->target));
    fd_table_grow_own();
    if (options->control)
        TRY(control_open(&session->control, options->control));
    TRY(describe_run(options, session->description));
    TRY(measurement_init(measurement, options, session->description, &session->tracer,
                         &session->queue.warnings));
    struct output_options output = {.path = options->output,
                                    .rotates = options->rotate > 0,
                                    .keep = options->keep,
                                    .taker = options->taker};
    TRY(recording_open(&session->recording, &output, session->description,
                       &session->queue.warnings));
    if (any_call_events(&measurement->events))
        TRY(call_events_prepare(options, measurement, &session->target));
    if (record_watches_cpus(options))
        return attach_to_cpus(options, measurement);
    return record_attaches(options) ? attach_to_tasks(options, measurement, &session->tracer)
                                    : launch_prepare(options, measurement, &session->tracer);
}

/* The command runs whether or not it is the subject. */
static struct error *run_command(struct session *session)
{
    char **command = session->options->command;
    if (!session->target.pid)
        TRY(target_fork(&session->target, command));
    /* Warnings come before the command can print, lest they land inside one of its lines, and no
     * run is wasted where nothing can be written. One that cannot run gets only its error. */
    char program[PATH_MAX];
    if (file_find_program(command[0], program)) {
        TRY(intervals_flush(&session->measurement, &session->recording));
        observer_deliver(&session->queue, false);
    }
    session->earlier_children = childrens_cpu_time();
    return launch_run(command, &session->tracer);
}

static struct error *start(struct session *session)
{
    TRY(intervals_start(&session->measurement, &session->recording));
    if (record_has_command(session->options))
        TRY(run_command(session));
    observer_deliver(&session->queue, false);
    TRY(intervals_flush(&session->measurement, &session->recording));
    return recording_commit(&session->recording);
}

/* From here on the subject runs as if prof had never been there. */
static struct error *stop(struct session *session)
{
    struct measurement *measurement = &session->measurement;
    TRY(measurement_stop(measurement));
    TRY(tracer_release(&session->tracer));
    TRY(ending_warn_of_command(&session->loop));
    if (session->loop.status->expired && target_runs(&session->target)) {
        kill(session->target.pid, SIGTERM);
        if (measurement->counts.engine == &kernel_engine)
            TRY(loop_await_exit_reports(&session->loop));
    }
    TRY(measurement_finish(measurement));
    if (measurement->measured)
        return ending_warn_of_uncounted(&session->loop, session->earlier_children);
    return warnings_add(&measurement->warnings, WARNING_RUN_CUT_SHORT,
                        "nothing was measured: the run ended before %s",
                        session->options->delay == DELAY_UNTIL_ENABLED ? "any `enable` came"
                                                                       : "the delay did");
}

static struct error *finish(struct session *session)
{
    struct measurement *measurement = &session->measurement;
    observer_release_terminal(session->queue.observer);
    observer_deliver(&session->queue, true);
    measurement_close(measurement);
    TRY(intervals_make_room(measurement, &session->recording));
    TRY(pipeline_end_output(measurement->pipeline));
    /* Naming can take a while, and may be killed. */
    TRY(intervals_flush(measurement, &session->recording));
    TRY(recording_end(&session->recording, measurement->end, measurement->pipeline));
    session->description->sources.at[0].end = measurement->end;
    session->description->sources.at[0].finished = true;
    TRY(recording_finish(&session->recording, session->queue.observer->warnings));
    observer_deliver(&session->queue, true);
    loop_update_status(&session->loop);
    return NULL;
}

static struct error *run(struct session *session)
{
    TRY(prepare(session));
    TRY(start(session));
    TRY(loop_run(&session->loop));
    TRY(stop(session));
    return finish(session);
}

struct error *record_run(const struct record_options *options,
                         const struct record_observer *observer, struct profile *profile,
                         struct record_status *status)
{
    *status = (struct record_status){0};
    struct session session = {
        .options = options,
        .description = profile,
        .target.signal_fd = -1,
        .tracer.target = &session.target,
        .control = {.fd = -1, .ack_fd = -1},
        .measurement = NO_MEASUREMENT,
        .queue.observer = observer,
        .loop = {.options = options,
                 .tracer = &session.tracer,
                 .control = &session.control,
                 .measurement = &session.measurement,
                 .recording = &session.recording,
                 .queue = &session.queue,
                 .status = status},
    };
    struct error *error = recording_explain(&session.recording, run(&session));

    measurement_close(&session.measurement);
    target_abandon(&session.target);
    error = error_first(error, tracer_release(&session.tracer));
    observer_release_terminal(observer);
    status->wrote_file = session.recording.output.committed;
    recording_close(&session.recording);
    loop_await_target(&session.loop, error);
    status->target_ended = session.target.ended;
    status->target_status = status->expired ? 0 : session.target.status;

    control_close(&session.control);
    tracer_deinit(&session.tracer);
    measurement_deinit(&session.measurement);
    warnings_deinit(&session.queue.warnings);
    int late_signal = target_deinit(&session.target);
    status->interrupted = status->interrupted ? status->interrupted : late_signal;
    return error;
}
