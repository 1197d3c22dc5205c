#include "record/sources/sampler.h"

#include "base/procfs.h"
#include "record/rings/extra_fd_tables.h"

#include <errno.h>
#include <sys/random.h>

#define SWAP_EVERY (20 * NS_PER_MS) /* at most */

enum {
    MOST_BURST_FDS = 256,
    MOST_TOGGLED_EVENTS = 1024, /* threads times CPUs */
};

/* Events on whole CPUs are not inherited, and run on through a context switch. */
static bool suits_side_samplers(const struct watch *watch, size_t most_fds)
{
    return !watch->chosen_cpus.len && (watch->tasks.len + watch->tasks_to_come) * watch->cpus.len <=
                                          MIN(most_fds, fd_table_capacity() / 16);
}

static bool suits_bursts(const struct watch *watch)
{
    return watch->cpus.len <= MOST_BURST_CPUS && suits_side_samplers(watch, MOST_BURST_FDS);
}

struct error *sampler_init(struct sampler *sampler, const struct source_context *context,
                           uint32_t event, bool may_burst)
{
    const struct watch *watch = context->watch;
    unsigned short random[3];
    if (getentropy(random, sizeof(random)) != 0)
        return error_errno(errno, "cannot draw the sampler's period");
    *sampler = (struct sampler){
        .context = context,
        .event = event,
        .periods = periods_choose(&context->events->at[event],
                                  context->description->events.at[event].frequency, random),
        .paused = watch->paused,
        .own_pid = watch->tasks.len && watch->tasks.at[0] == 0 ? getpid() : -1,
        .ask_every = 10 * NS_PER_MS,
    };
    if (context->description->events.at[event].frequency && !sampler->periods.steady)
        TRY(stamps_probe(&context->events->at[event], &sampler->stamps_run_ahead));
    /* A second sampler of a breakpoint would take one of the CPU's four. */
    sampler->may_slow_down =
        context->events->at[event].parts.at[0].attr.type == PERF_TYPE_SOFTWARE &&
        !context->options->frequency && !context->events->at[event].frequency &&
        context->description->events.at[event].frequency > DEFAULT_FREQUENCY;
    if (!may_burst || !sampler->periods.burst || !suits_bursts(watch))
        return NULL;
    sampler->demand = (struct burst_demand){.period_ns = sampler->periods.steady_ns,
                                            .threads = watch->tasks.len + watch->tasks_to_come,
                                            .most_threads = MOST_TOGGLED_EVENTS / watch->cpus.len};
    sampler->is_clock = event_is_clock(&context->events->at[event]);
    sampler->weights.periods = sampler->periods;
    sampler->weights.leaves_out_kernel = event_leaves_out_kernel(&context->events->at[event]);
    sampler->drops_ticks = sampler->is_clock && sampler->weights.leaves_out_kernel;
    sampler->demand.drops_ticks = sampler->drops_ticks;
    sampler->counts_ticks = sampler->drops_ticks && dropped_ticks_can_be_counted();
    return bursts_create(&sampler->periods, random, &sampler->bursts);
}

void sampler_close(struct sampler *sampler)
{
    procfs_forget_runs(&sampler->asked);
    bursts_destroy(sampler->bursts);
    slowdown_deinit(&sampler->slowdown);
    vec_free(&sampler->scatter.rings);
    vec_free(&sampler->threads);
    *sampler = (struct sampler){0};
}

static struct error *handle_burst_sample(struct sampler *sampler, const struct record *record,
                                         struct burst_place place)
{
    struct pipeline *pipeline = sampler->context->pipeline;
    uint32_t id = pipeline_find_thread(pipeline, record->tid);
    struct burst_thread unknown = {.started_on = UINT64_MAX}, *thread = &unknown;
    if (id != NO_ID) {
        TRY(vec_extend(&sampler->threads, id + 1, 0));
        thread = &sampler->threads.at[id].in_bursts;
        thread->born = pipeline_thread(pipeline, id)->start - sampler->context->time_offset;
    }
    struct record scaled = *record;
    scaled.sample.period = burst_weigh(&sampler->weights, thread, record, place);
    scaled.sample.burst = place.number;
    scaled.sample.burst_part =
        (uint16_t)(WHOLE_BURST * scaled.sample.period / (place.periods * sampler->periods.steady));
    return scaled.sample.period ? pipeline_handle(pipeline, sampler->event, &scaled) : NULL;
}

static struct error *count_sample(struct sampler *sampler, const struct record *record)
{
    sampler->demand.samples++;
    sampler->demand.held += record->sample.snapshot != NULL;
    sampler->latest_tid = record->tid;
    sampler->sampled_cpus |= UINT64_C(1) << record->cpu % MOST_BURST_CPUS;
    uint32_t thread = pipeline_find_thread(sampler->context->pipeline, record->tid);
    if (thread == NO_ID)
        return NULL;
    TRY(vec_extend(&sampler->threads, thread + 1, 0));
    sampler->threads.at[thread].samples++;
    if (!record->sample.was_dropped)
        sampler->threads.at[thread].sampled += record->sample.period;
    return NULL;
}

static void judge_periods(struct sampler *sampler, struct sampled_thread *thread,
                          const struct record *record)
{
    const struct pipeline *pipeline = sampler->context->pipeline;
    const struct profile *profile = pipeline_profile(pipeline);
    const uint64_t period = record->sample.period;
    struct dropped_ticks dropped = {0};
    if (sampler->drops_ticks)
        dropped = dropped_ticks_before(&thread->last_tick, record);
    for (unsigned i = 0; i < dropped.count; i++) /* they keep step as much as any */
        sampler->wants_swap |= lockstep_see(&thread->lockstep, profile, period, STACK_WHOLE, 0);
    sampler->wants_swap |= lockstep_see(&thread->lockstep, profile, period,
                                        pipeline_last_callers(pipeline), record->sample.ip);
    enum resonance_verdict verdict =
        sampler->is_clock ? resonance_see(&thread->resonance, record, dropped) : RESONANCE_NONE;
    if (verdict > sampler->verdict) {
        sampler->verdict = verdict;
        sampler->resonant_tid = record->tid;
    }
}

static struct error *handle_steady_sample(struct sampler *sampler, const struct record *record,
                                          bool dithered)
{
    struct pipeline *pipeline = sampler->context->pipeline;
    TRY(pipeline_handle(pipeline, sampler->event, record));
    uint32_t thread = pipeline_find_thread(pipeline, record->tid);
    if (thread >= sampler->threads.len || record->sample.was_dropped)
        return NULL;
    if (dithered) /* or all of that time would later pass for dropped ticks */
        sampler->threads.at[thread].last_tick = (struct last_tick){0};
    else
        judge_periods(sampler, &sampler->threads.at[thread], record);
    return NULL;
}

static struct error *handle_record(void *self, uint32_t event, const struct record *record)
{
    struct sampler *sampler = self;
    if (record->type != PERF_RECORD_SAMPLE)
        return pipeline_handle(sampler->context->pipeline, event, record);
    if ((pid_t)record->pid == sampler->own_pid)
        return NULL;
    struct burst_place place = bursts_place(sampler->bursts, record->time);
    bool of_burst = record->sample.period < 2 * sampler->periods.burst;
    bool of_spare = record->sample.was_dropped ? place.kind == PLACE_SPARE
                                               : record->sample.period == sampler->periods.spare;
    bool dithered = !of_burst && place.kind == PLACE_DITHERED;
    bool due = dithered || place.kind == (of_burst   ? PLACE_IN_BURST
                                          : of_spare ? PLACE_SPARE
                                                     : PLACE_STEADY);
    if (due)
        TRY(count_sample(sampler, record));
    if (of_burst)
        return handle_burst_sample(sampler, record, place);
    /* An exec has turned the steady sampler on again, and two at once cost twice as much. */
    sampler->wants_swap |=
        !due && place.kind == PLACE_SPARE && record->time > place.start + SWAP_EVERY;
    return due ? handle_steady_sample(sampler, record, dithered) : NULL;
}

static struct error *handle_stamped_ahead(void *self, uint32_t event, const struct record *record)
{
    struct sampler *sampler = self;
    struct pipeline *pipeline = sampler->context->pipeline;
    uint32_t thread = pipeline_find_thread(pipeline, record->tid);
    if (record->type != PERF_RECORD_SAMPLE)
        return pipeline_handle(pipeline, event, record);
    if (sampler->may_slow_down) {
        const uint32_t first = pipeline_find_thread(pipeline, record->pid);
        TRY(vec_extend(&sampler->threads, first + 1, 0));
        if ((pid_t)record->pid == sampler->own_pid ||
            !slowdown_accepts(&sampler->slowdown, record,
                              first == NO_ID ? NULL : &sampler->threads.at[first].held))
            return NULL;
    }
    if (thread == NO_ID)
        return pipeline_handle(pipeline, event, record);
    TRY(vec_extend(&sampler->threads, thread + 1, 0));
    struct record weighed = *record;
    weighed.sample.period =
        stamps_take(&sampler->threads.at[thread].last_stamp, record->cpu, record->sample.period);
    return pipeline_handle(pipeline, event, &weighed);
}

struct error *sampler_open_ring(struct sampler *sampler, struct ring_request *request)
{
    const struct source_context *context = sampler->context;
    if (sampler->periods.steady) {
        request->attr.freq = 0;
        request->attr.sample_period = sampler->periods.steady;
        request->attr.sample_type |= PERF_SAMPLE_PERIOD; /* it tells the samplers apart */
    }
    const bool slows_later =
        sampler->may_slow_down && suits_side_samplers(context->watch, SIZE_MAX);
    if (slows_later)
        request->attr.sample_type |= PERF_SAMPLE_ID;
    else if (sampler->may_slow_down)
        request->attr.sample_freq = DEFAULT_FREQUENCY;
    if (sampler->counts_ticks)
        request->attr.sample_type |= PERF_SAMPLE_READ;
    request->handler = sampler->bursts
                           ? (struct record_handler){handle_record, sampler}
                           : (struct record_handler){pipeline_handle, context->pipeline};
    /* A counter on a whole CPU starts once, and goes from thread to thread. */
    if (sampler->stamps_run_ahead && !context->watch->chosen_cpus.len)
        request->handler = (struct record_handler){handle_stamped_ahead, sampler};
    struct ring *ring;
    TRY(rings_open(context->rings, context->watch, request, &ring));
    const struct event_spec *event = &context->events->at[sampler->event];
    ring->samples_clock = event_is_clock(event);
    ring->misses_kernel = event->narrowed;
    if (request->attr.freq && sampler->stamps_run_ahead && !event_uses_pmu(event) &&
        suits_bursts(context->watch))
        TRY(vec_push(&sampler->scatter.rings, ring));
    if (!sampler->bursts)
        return slows_later ? slowdown_add_ring(&sampler->slowdown, ring, DEFAULT_FREQUENCY) : NULL;
    TRY(ring_open_side_sampler(ring, SIDE_BURST, sampler->periods.burst));
    TRY(ring_open_side_sampler(ring, SIDE_SPARE, sampler->periods.spare));
    return bursts_add_ring(sampler->bursts, ring);
}

void sampler_enable(struct sampler *sampler, bool enable)
{
    sampler->paused = !enable;
    slowdown_enable(&sampler->slowdown, enable);
    if (!sampler->bursts || enable)
        return;
    bursts_halt(sampler->bursts);
    sampler->demand.wanted = BURSTS_NONE;
}

void sampler_see_record(struct sampler *sampler, const struct record *record)
{
    struct burst_demand *demand = &sampler->demand;
    if (record->type == PERF_RECORD_FORK) {
        sampler->scatter.has_births = true;
        demand->threads += !sampler->context->watch->named_threads_only;
    } else if (record->type == PERF_RECORD_EXIT) {
        demand->threads -= demand->threads > 0;
        demand->exits++;
    }
}

/* An ordinary user may not count context switches, but /proc has each thread's. Stores the thread,
 * or NULL if there is no news of it. */
static struct error *ask_about_thread(struct sampler *sampler, uint32_t tid, uint64_t now,
                                      struct sampled_thread **result)
{
    *result = NULL;
    uint32_t id = pipeline_find_thread(sampler->context->pipeline, tid);
    if (id == NO_ID)
        return NULL;
    struct task_runs runs = procfs_kept_runs(&sampler->asked, (pid_t)tid);
    uint64_t cpu_time = runs.time, switches = runs.turns;
    TRY(vec_extend(&sampler->threads, id + 1, 0));
    struct sampled_thread *thread = &sampler->threads.at[id];
    if (cpu_time <= thread->cpu_time || switches < thread->switches)
        return NULL;
    /* --off-cpu takes a sample at each switch, so bursts would save it little. */
    if (!sampler->context->options->off_cpu)
        burst_demand_see_switches(&sampler->demand, switches - thread->switches,
                                  cpu_time - thread->cpu_time, thread->samples);
    if (thread->asked_at)
        resonance_see_times(&thread->resonance,
                            (struct thread_times){.elapsed = now - thread->asked_at,
                                                  .on_cpu = cpu_time - thread->cpu_time,
                                                  .sampled = thread->sampled});
    thread->samples = thread->sampled = 0;
    thread->asked_at = now;
    thread->cpu_time = cpu_time;
    thread->switches = switches;
    *result = thread;
    return NULL;
}

static bool may_swap(const struct sampler *sampler)
{
    return !sampler->demand.wanted && sampler->demand.threads <= sampler->demand.most_threads;
}

static void expect_change(const struct sampler *sampler)
{
    vec_for_each (ring, &sampler->context->rings->all) {
        if ((*ring)->snapshots.expect_change)
            (*ring)->snapshots.expect_change((*ring)->snapshots.context);
    }
}

static void swap_periods(struct sampler *sampler, uint64_t now)
{
    if (may_swap(sampler)) {
        expect_change(sampler);
        bursts_swap_periods(sampler->bursts);
    }
    sampler->wants_swap = false;
    sampler->swap_at = now + SWAP_EVERY;
}

/* Dithering hides the pattern that called for it. So it stops after a while, to see whether that
 * comes back; and then goes on for longer. */
static struct error *judge_resonance(struct sampler *sampler, uint64_t now)
{
    const uint64_t least_span = 2 * NS_PER_S, most_span = 32 * NS_PER_S;
    struct sampled_thread *thread;
    TRY(ask_about_thread(sampler, sampler->resonant_tid, now, &thread));
    if (!thread || !may_swap(sampler) ||
        !resonance_is_borne_out(&thread->resonance, sampler->verdict))
        return NULL;
    bool again = now < sampler->dither_until + least_span;
    sampler->dither_span = again ? MIN(4 * sampler->dither_span, most_span) : least_span;
    sampler->dither_until = now + sampler->dither_span;
    expect_change(sampler);
    burst_demand_see_dithering(&sampler->demand, sampler->dither_until);
    bursts_dither(sampler->bursts, sampler->dither_until);
    return NULL;
}

static void note_sampled_cpus(struct sampler *sampler, uint64_t now)
{
    vec_for_each (ring, &sampler->context->rings->all) {
        if (sampler->sampled_cpus >> (*ring)->cpu % MOST_BURST_CPUS & 1)
            (*ring)->dither.sampled_at = now;
    }
    sampler->sampled_cpus = 0;
}

struct error *sampler_drained(struct sampler *sampler)
{
    if (!sampler->paused)
        slowdown_update(&sampler->slowdown);
    scatter_update(&sampler->scatter);
    if (!sampler->bursts || sampler->paused)
        return NULL;
    struct burst_demand *demand = &sampler->demand;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    note_sampled_cpus(sampler, now);
    if (sampler->verdict) {
        TRY(judge_resonance(sampler, now));
        sampler->verdict = RESONANCE_NONE;
    } else if (sampler->latest_tid && now >= sampler->ask_at) {
        /* The thread that was sampled last is a fair draw from all the CPU time. */
        TRY(ask_about_thread(sampler, sampler->latest_tid, now, &(struct sampled_thread *){0}));
        sampler->latest_tid = 0;
        sampler->ask_at = now + sampler->ask_every;
        sampler->ask_every = MIN(sampler->ask_every * 5 / 4, 100 * NS_PER_MS);
    }
    if (bursts_were_too_costly(sampler->bursts)) {
        demand->most_threads = MIN(demand->most_threads, demand->threads * 3 / 4);
        demand->wanted = BURSTS_NONE;
    }
    if (burst_demand_update(demand, now))
        bursts_want(sampler->bursts, demand->wanted);
    else if (sampler->wants_swap && now >= sampler->swap_at)
        swap_periods(sampler, now);
    return NULL;
}

/* Lost records would leave the number of threads wrong for good, and one slow spell the limit. */
void sampler_tick(struct sampler *sampler)
{
    if (!sampler->bursts)
        return;
    const struct pipeline *pipeline = sampler->context->pipeline;
    struct burst_demand *demand = &sampler->demand;
    demand->threads = 0;
    vec_for_each (thread, pipeline_threads(pipeline))
        demand->threads += !pipeline_thread(pipeline, *thread)->end;
    demand->most_threads +=
        demand->most_threads < MOST_TOGGLED_EVENTS / sampler->context->watch->cpus.len;
}

void sampler_forget_threads(struct sampler *sampler, const thread_set *needed)
{
    for (size_t id = 0; id < sampler->threads.len; id++) {
        if (id >= needed->len || !needed->at[id])
            sampler->threads.at[id] = (struct sampled_thread){0};
    }
}
