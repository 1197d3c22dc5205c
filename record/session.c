#include "record/session_private.h"

#include "base/file.h"
#include "base/text.h"
#include "events/cpus.h"
#include "record/event_plan.h"
#include "record/rings/late_losses.h"
#include "record/sources/cpu.h"

#include <sys/wait.h>

uint64_t session_now(const struct session *session)
{
    return clock_ns(CLOCK_MONOTONIC) + session->pipeline.time_offset;
}

void session_tell(void *context, const char *text)
{
    enum { MOST_REMEMBERED = 1024 };
    struct session *session = context;
    if (strings_count(&session->told) > MOST_REMEMBERED)
        strings_deinit(&session->told);
    size_t known = strings_count(&session->told);
    uint32_t id;
    struct error *error = strings_intern(&session->told, text, &id);
    if (error || id >= known)
        note(&session->observer->notes, "%s", text);
    error_destroy(error);
}

/* The rings count from the start of the run, and the profile from that of its interval. */
void session_total_losses(struct session *session)
{
    uint64_t *losses = session->profile->losses;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        losses[kind] += session->earlier_losses[kind];
    rings_total_losses(&session->rings, losses);
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        losses[kind] -= session->earlier_losses[kind];
}

bool session_may_tell(const struct session *session)
{
    return session->stopped || !session->observer->is_ready || session->observer->is_ready();
}

void session_publish(struct session *session)
{
    struct profile *profile = session->profile;
    while (session->remarks_told < profile->remarks.len && session_may_tell(session))
        session_tell(session,
                     profile_string(profile, profile->remarks.at[session->remarks_told++]));
    session_total_losses(session);

    const struct source *source = &profile->sources.at[0];
    session->status->totals = session->pipeline.totals;
    session->status->elapsed = (source->end ? source->end : session_now(session)) - session->start;
    session->status->file_size =
        session->earlier_size + (session->writer ? writer_size(session->writer) : 0);
}

static struct error *add_wait(void *session, const struct sample *sample)
{
    return recording_add_sample(session, sample);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct session *session = context;
    TRY(counts_see_sample(&session->counts, sample));
    TRY(off_cpu_see_sample(session->waits, sample));
    return recording_add_sample(session, sample);
}

static struct error *handle_task_record(void *context, uint32_t event, const struct record *record)
{
    struct session *session = context;
    bool mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (!mapping || !session->options->sampling.off)
        TRY(pipeline_handle(&session->pipeline, event, record));
    TRY(off_cpu_see_record(session->waits, record));
    return counts_see_record(&session->counts, record);
}

void session_close_events(struct session *session)
{
    counts_close(&session->counts);
    rings_deinit(&session->rings);
}

static struct error *open_planned(struct session *session, const struct sampler_setup *sampler,
                                  const struct counts_engine *engine, const struct ring_plan *plan)
{
    TRY(rings_init(&session->rings));
    /* Samplers first: on arm64, one opened after a counter of the same event misses most of it. */
    if (engine != &cpu_engine || !session->options->sampling.off)
        TRY(sampler_open(sampler, plan));
    TRY(off_cpu_open(session->waits, sampler, plan));
    vec_for_each (ring, &session->rings.all) {
        if ((*ring)->loss_kind == LOSS_TASK_RECORDS)
            (*ring)->handler = (struct ring_handler){handle_task_record, session};
    }
    /* -m limits every ring that it can. */
    size_t asked = session->options->sampling.ring_size;
    struct counts_setup setup = {
        &session->events, &session->watch,  &session->pipeline,
        &session->rings,  &session->tracer, asked ? MIN(asked, plan->count_ring) : plan->count_ring,
    };
    TRY(profile_intern(session->profile, engine->name, &session->profile->sources.at[0].engine));
    return counts_open(&session->counts, engine, &setup);
}

static struct error *remark_on_small_rings(struct session *session, const struct ring_needs *needs,
                                           const struct ring_plan *plan)
{
    bool by_limit = !needs->sample_ring && plan->sample_ring < MAX_PLANNED_RING && geteuid() != 0;
    return profile_add_remark(session->profile,
                              "the rings have room for only %s of stack in each sample; %s or a "
                              "lower rate gives more",
                              text_size(plan->stack_copy).text,
                              by_limit ? "more locked memory (ulimit -l)" : "a larger -m");
}

/* The user's other rings take from the same budget unseen, so a refusal lowers the plan. */
struct error *session_open_events(struct session *session, const struct counts_engine *engine)
{
    struct sampler_setup sampler = {&session->options->sampling, &session->events, &session->watch,
                                    &session->pipeline, &session->rings};
    struct ring_needs needs = {
        .budget = budget_available(session->watch.cpus.len),
        .page_size = (size_t)getpagesize(),
        .cpus = session->watch.cpus.len,
        .counters = engine->uses_rings ? session->events.len : 0,
    };
    sampler_state_needs(&sampler, &needs);
    for (;;) {
        struct ring_plan plan = budget_plan(&needs);
        size_t cost = budget_cost(&needs, &plan);
        struct error *error = open_planned(session, &sampler, engine, &plan);
        if (!error && needs.samplers && plan.stack_copy < needs.stack_copy / 2)
            return remark_on_small_rings(session, &needs, &plan);
        if (!error || !session->rings.mapping_refused || cost > needs.budget)
            return error;
        error_destroy(error);
        session_close_events(session);
        needs.budget = cost / 4 * 3;
    }
}

void session_mark_start(struct session *session)
{
    session->start = session->profile->sources.at[0].start = session_now(session);
    session->paused_since = session->options->delay ? session->start : 0;
}

static void add_pause(struct session *session, uint64_t until)
{
    if (session->paused_since)
        session->status->paused += until - session->paused_since;
}

void session_enable(struct session *session, bool enable)
{
    uint64_t now = session_now(session);
    add_pause(session, now);
    session->paused_since = enable ? 0 : now;
    session->measured |= enable;
    off_cpu_enable(session->waits, enable, now);
    /* A thread that is being made during the first round can inherit the old state. */
    for (int round = 0; round < 2; round++) {
        if (enable)
            rings_enable(&session->rings, true);
        counts_enable(&session->counts, enable);
        if (!enable)
            rings_enable(&session->rings, false);
    }
}

struct error *session_reap(struct session *session)
{
    if (!tracer_is_idle(&session->tracer) || session->tracer.behind)
        return tracer_serve(&session->tracer);
    target_poll(&session->target);
    return NULL;
}

const char *session_explain_refusal(pid_t pid)
{
    if (procfs_status(pid).tracer)
        return "has a tracer already";
    if (geteuid() != 0 && file_read_long("/proc/sys/kernel/yama/ptrace_scope", 0) > 0)
        return "is out of reach for ptrace (kernel.yama.ptrace_scope)";
    return "is out of reach for ptrace (a seccomp filter or a security module forbids it)";
}

static struct error *prepare(struct session *session)
{
    const struct record_options *options = session->options;
    struct profile *profile = session->profile;
    TRY(target_init(&session->target));
    if (options->control)
        TRY(control_open(&session->control, options->control));
    TRY(vec_push(&profile->sources, (struct source){0}));
    TRY(plan_events(options, &session->events, profile));
    TRY(pipeline_init(&session->pipeline, profile, 0, (struct sample_sink){add_sample, session}));
    session->pipeline.time_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
    TRY(off_cpu_create(options, &session->pipeline, (struct sample_sink){add_wait, session},
                       &session->waits));
    session->watch.paused = options->delay > 0;
    session->measured = !session->watch.paused;
    TRY(cpus_online(&session->watch.cpus));
    TRY(recording_open(session));
    if (record_watches_cpus(options))
        return attach_to_cpus(session);
    return record_attaches(options) ? attach_to_tasks(session) : launch_prepare(session);
}

/* A shell would have said so, but it sees only prof's exit status. */
static struct error *remark_on_death(struct session *session)
{
    const struct target *target = &session->target;
    int signal = target->ended && WIFSIGNALED(target->status) ? WTERMSIG(target->status) : 0;
    if (!signal || signal == SIGINT || signal == SIGPIPE || signal == session->status->interrupted)
        return NULL;
    const char *name = sigabbrev_np(signal);
    return profile_add_remark(session->profile, "%s was killed by %s%s (%s)",
                              session->options->command[0], name ? "SIG" : "a signal",
                              name ? name : "", strsignal(signal));
}

/* From here on the subject runs as if prof had never been there. */
static struct error *stop(struct session *session)
{
    bool was_paused = session->paused_since;
    session_enable(session, false);
    rings_stop(&session->rings);
    session->profile->sources.at[0].end = session_now(session);
    if (was_paused)
        add_pause(session, session->profile->sources.at[0].end);
    TRY(tracer_release(&session->tracer));
    TRY(rings_drain(&session->rings));
    TRY(late_losses_collect(&session->rings, session->profile));
    TRY(rings_settle_losses(&session->rings));
    TRY(hotplug_check(&session->watch, &session->counts, &session->told_of_hotplug));
    session_total_losses(session);
    TRY(counts_finish(&session->counts));
    TRY(off_cpu_close_interval(session->waits, session->profile->sources.at[0].end));
    TRY(remark_on_death(session));
    if (session->terminated && target_runs(&session->target))
        kill(session->target.pid, SIGTERM);
    if (session->measured)
        return NULL;
    return profile_add_remark(session->profile, "nothing was measured: the run ended before %s",
                              session->options->delay == DELAY_UNTIL_ENABLED ? "any `enable` came"
                                                                             : "the delay did");
}

static struct error *run(struct session *session)
{
    TRY(prepare(session));
    TRY(off_cpu_start(session->waits, session_now(session)));
    if (record_has_command(session->options))
        TRY(launch_run(session));
    session_publish(session);
    session->started = true;
    TRY(recording_start(session));
    TRY(session_loop(session));
    TRY(stop(session));
    session->stopped = true;
    session_give_terminal_back(session);
    session_publish(session);
    session_close_events(session);
    TRY(recording_finish(session));
    session_publish(session);
    return NULL;
}

struct error *record_run(const struct record_options *options,
                         const struct record_observer *observer, struct profile *profile,
                         struct record_status *status)
{
    *status = (struct record_status){0};
    struct session session = {
        options,
        observer,
        profile,
        status,
        .target.signal_fd = -1,
        .tracer.target = &session.target,
        .control = {-1, -1},
        .rings.epoll_fd = -1,
        .output.fd = -1,
    };
    struct error *error = run(&session);
    session_close_events(&session);
    target_abandon(&session.target);
    error = error_first(error, tracer_release(&session.tracer));
    session_give_terminal_back(&session);
    status->wrote_file = session.output.committed;
    recording_close(&session);
    session_await_target(&session, error);
    status->target_ended = session.target.ended;
    status->target_status = session.terminated ? 0 : session.target.status;

    strings_deinit(&session.told);
    control_close(&session.control);
    tracer_deinit(&session.tracer);
    off_cpu_destroy(session.waits);
    pipeline_deinit(&session.pipeline);
    vec_free(&session.watch.cpus);
    vec_free(&session.watch.chosen_cpus);
    vec_free(&session.watch.tasks);
    events_deinit(&session.events);
    int late_signal = target_deinit(&session.target);
    status->interrupted = status->interrupted ? status->interrupted : late_signal;
    return error;
}
