/* A command as a session's subject: choosing its engine, and starting it. */
#include "record/session_private.h"

#include "base/file.h"
#include "record/target/ptrace_safety.h"

/* `auto` leaves the kernel engine where that cannot give every thread a row: threads that outlive
 * the run report nothing, and neither does the one that holds the counters. */
static struct error *choose_engine(struct session *session, const struct counts_engine **engine)
{
    const struct record_options *options = session->options;
    *engine = options->engine == ENGINE_OFF ? &totals_engine : &trace_engine;
    bool suits = !options->duration && !options->delay && !options->control && !options->rotate;
    if (options->engine != ENGINE_KERNEL && (options->engine != ENGINE_AUTO || !suits))
        return NULL;
    bool works;
    TRY(kernel_engine_probe(&session->watch.cpus, &works));
    if (works)
        *engine = &kernel_engine;
    else if (options->engine == ENGINE_KERNEL)
        return error_new(ERROR_UNSUPPORTED, "this kernel does not report the counts of exiting "
                                            "threads\nLeave out --counts kernel.");
    return NULL;
}

static struct error *seize(struct session *session, const struct counts_engine **engine)
{
    int refusal;
    TRY(tracer_seize(&session->tracer, session->target.pid, &refusal));
    if (!refusal)
        return NULL;
    *engine = &family_engine;
    return counts_remark_untraced(session->profile, session->options->command[0],
                                  session_explain_refusal(session->target.pid));
}

/* Events that prof holds itself make the command's main thread an ordinary child. But prof would
 * then be counted too if they were ever enabled by hand. */
static struct error *open_on_self(struct session *session)
{
    TRY(vec_push(&session->watch.tasks, 0));
    TRY(session_open_events(session, &kernel_engine));
    return target_fork(&session->target, session->options->command);
}

static struct error *open_on_child(struct session *session, const struct counts_engine *engine)
{
    TRY(target_fork(&session->target, session->options->command));
    if (engine == &trace_engine)
        TRY(seize(session, &engine));
    TRY(vec_push(&session->watch.tasks, session->target.pid));
    return session_open_events(session, engine);
}

struct error *launch_prepare(struct session *session)
{
    const struct record_options *options = session->options;
    session->watch.inherit = session->watch.start_at_exec = true;
    const struct counts_engine *engine;
    TRY(choose_engine(session, &engine));
    char program[PATH_MAX];
    if (engine == &trace_engine && file_find_program(options->command[0], program) &&
        exec_gains_rights(program))
        engine = &family_engine;
    bool on_self = engine == &kernel_engine && !options->delay && !options->control;
    TRY(on_self ? open_on_self(session) : open_on_child(session, engine));

    session_mark_start(session);
    uint32_t pid = (uint32_t)session->target.pid, thread;
    TRY(tasks_thread(&session->pipeline.tasks, pid, pid, session_now(session), &thread));
    return counts_start(&session->counts);
}

struct error *launch_run(struct session *session)
{
    if (!session->target.pid)
        TRY(target_fork(&session->target, session->options->command));
    /* Notes come before the command can print, lest they land inside one of its lines. One that
     * cannot run gets only its error. */
    char program[PATH_MAX];
    if (file_find_program(session->options->command[0], program)) {
        TRY(recording_flush(session)); /* no run is wasted where nothing can be kept */
        session_publish(session);
    }
    target_release(&session->target);
    /* A signal can stop a traced child on its way to exec. */
    for (bool started = false; !started;) {
        TRY(target_await_exec(&session->target, session->options->command[0], &started));
        if (!started)
            TRY(session_reap(session));
    }
    return NULL;
}
