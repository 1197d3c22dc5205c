#include "record/session_private.h"

#include "base/text.h"
#include "counters/cpus.h"
#include "record/sampler.h"
#include "record/selection.h"

uint64_t session_now(const struct session *session)
{
    return clock_ns(CLOCK_MONOTONIC) + session->pipeline.time_offset;
}

void session_publish(struct session *session)
{
    struct profile *profile = session->profile;
    while (session->remarks_told < profile->remarks.len)
        note(&session->observer->notes, "%s",
             profile_string(profile, profile->remarks.at[session->remarks_told++]));
    rings_total_losses(&session->rings, profile->losses);

    const struct source *source = &profile->sources.at[0];
    session->status->totals = session->pipeline.totals;
    session->status->elapsed = (source->end ? source->end : session_now(session)) - source->start;
    if (session->writer)
        session->status->file_size = writer_size(session->writer);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct session *session = context;
    TRY(counts_see_sample(&session->counts, sample));
    return recording_add_sample(session, sample);
}

static void close_events(struct session *session)
{
    counts_close(&session->counts);
    rings_deinit(&session->rings);
}

static struct error *open_planned(struct session *session, const struct sampler_setup *sampler,
                                  const struct counts_engine *engine, const struct ring_plan *plan)
{
    TRY(rings_init(&session->rings));
    /* Samplers first: on arm64, one opened after a counter of the same event misses most of it. */
    TRY(sampler_open(sampler, plan));
    struct counts_setup setup = {&session->events, &session->watch, &session->pipeline,
                                 &session->rings, plan->count_ring};
    return counts_open(&session->counts, engine, &setup);
}

/* The user's other rings take from the same budget unseen, so a refusal lowers the plan. */
static struct error *open_events(struct session *session, const struct counts_engine *engine)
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
            return profile_add_remark(session->profile,
                                      "the rings have room for only %s of stack in each sample; "
                                      "more locked memory (ulimit -l) or a lower rate gives more",
                                      text_size(plan.stack_copy).text);
        if (!error || !session->rings.mapping_refused || cost > needs.budget)
            return error;
        error_destroy(error);
        close_events(session);
        needs.budget = cost / 4 * 3;
    }
}

static struct error *prepare(struct session *session)
{
    struct profile *profile = session->profile;
    TRY(target_init(&session->target));
    TRY(vec_push(&profile->sources, (struct source){0}));
    TRY(select_events(session->options, &session->events, profile));
    TRY(pipeline_init(&session->pipeline, profile, 0, (struct sample_sink){add_sample, session}));
    session->pipeline.time_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);

    session->watch = (struct watch){.inherit = true, .start_at_exec = true};
    TRY(cpus_online(&session->watch.cpus));
    TRY(vec_push(&session->watch.tasks, 0));
    const struct counts_engine *engine;
    TRY(counts_choose_engine(session->options->engine, &session->watch, profile, &engine));
    TRY(profile_intern(profile, engine->name, &profile->sources.at[0].engine));
    TRY(recording_open(session));
    return open_events(session, engine);
}

static struct error *finish(struct session *session)
{
    rings_enable(&session->rings, false);
    session->profile->sources.at[0].end = session_now(session);
    TRY(rings_drain(&session->rings));
    TRY(rings_settle_losses(&session->rings));
    TRY(counts_finish(&session->counts));
    session_publish(session);
    close_events(session);
    TRY(recording_finish(session));
    session_publish(session);
    return NULL;
}

static struct error *run(struct session *session)
{
    TRY(prepare(session));
    session->profile->sources.at[0].start = session_now(session);
    TRY(target_start(&session->target, session->options->command));
    session_publish(session);
    TRY(recording_start(session));
    TRY(session_loop(session));
    return finish(session);
}

struct error *record_run(const struct record_options *options,
                         const struct record_observer *observer, struct profile *profile,
                         struct record_status *status)
{
    *status = (struct record_status){0};
    struct session session = {
        options,        observer, profile, status, .target.signal_fd = -1, .rings.epoll_fd = -1,
        .output.fd = -1};
    struct error *error = run(&session);
    close_events(&session);
    recording_close(&session);
    session_await_target(&session);
    status->target_ended = session.target.ended;
    status->target_status = session.target.status;

    target_deinit(&session.target);
    pipeline_deinit(&session.pipeline);
    vec_free(&session.watch.cpus);
    vec_free(&session.watch.tasks);
    events_deinit(&session.events);
    return error;
}
