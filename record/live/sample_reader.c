#include "record/live/sample_reader.h"

#include "ingest/sample_registers.h"
#include "record/live/reader_take.h"
#include "record/live/reader_ticks.h"

#define LONGEST_VAIN_YIELD (20 * NS_PER_US) /* one in which no other thread gets the CPU */

static bool take_sample(struct sample_reader *reader, const struct read_ring *read,
                        const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    struct wake wake = {.by_signal = !reader->muted || read != reader->ticking,
                        .timer_from = reader->thread.wake_from};
    bool in_time =
        reader_is_in_time(reader, record->time, hold_begin(&reader->holder, record, wake));
    struct held_thread thread = {.pid = record->pid, .tid = record->tid};
    sample_registers(sample, &thread.registers);
    thread.copy = (struct memory_bytes){.at = sample->stack,
                                        .start = thread.registers.at[host_arch.sp],
                                        .size = sample->stack_size};
    struct stack_hint hint = {0};
    if (sample->stack_is_full && atomic_load(&reader->guesses))
        hint.depth = sample->stack_size;
    struct capture capture;
    capture.take = NULL;
    live_needs_look_up(reader->needs, thread.pid, thread.tid, &hint, &capture);
    /* A deep stack cannot be read without registers, but waking at dropped ticks too makes them
     * nearly as dear as samples (sources/sampling/resonance.h). */
    if (read == reader->ticking &&
        (capture.take ? capture.needs_no_registers : read->ring->misses_kernel && hint.depth))
        reader_follow_ticks(reader, record, in_time,
                            MAX(thread.copy.start + thread.copy.size, hint.top));
    if (!hint.depth)
        hint.depth = atomic_load(&reader->needs->newcomer_depth);
    if (!in_time || !reader_take(reader, thread, &hint, &capture))
        return false;
    reader->next->time = record->time;
    return true;
}

/* Only the newest sample can be the one that the thread is still at. But on a busy CPU prof's main
 * thread may come between the two, and be sampled itself. */
static bool serve_ring(struct sample_reader *reader, struct read_ring *read)
{
    struct record record;
    uint64_t done_until = 0;
    bool found = tap_newest_sample(&read->tap, reader->own_pid, &record, &done_until);
    if (!done_until)
        return false;
    if (read == reader->ticking) {
        reader_settle_tick(reader, !kernel_ticks_undone_by(&reader->ticks, done_until));
        if (found && record.tid != reader->ticks.tid)
            kernel_ticks_see_other(&reader->ticks, record.time);
        kernel_ticks_end_wait(&reader->ticks);
    }
    bool proven = found && take_sample(reader, read, &record) && tap_is_intact(&read->tap);
    uint64_t cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (proven) {
        reader->next->snapshot.held_ns = cpu_time - reader->cpu_time;
        cpu_thread_fit_slice(&reader->thread, cpu_time - reader->holder.cpu_time);
    }
    reader->cpu_time = cpu_time;
    bool pressed = snapshot_queue_put(&read->queue, proven ? &reader->next : NULL, done_until);
    if (pressed || tap_backlog(&read->tap) >= read->ring->attr.wakeup_watermark)
        rings_wake(reader->rings);
    return true;
}

/* Each descriptor takes a system call, so not where prof has attached to many threads. */
static void mute(struct sample_reader *reader, bool muted)
{
    enum { MOST_DESCRIPTORS = 32 };
    if (muted == reader->muted || (muted && reader->holder.rested_at < reader->unmuted_until))
        return;
    const struct ring *ring = reader->ticking->ring;
    if (ring->fds.len > MOST_DESCRIPTORS || ring->extra_fds.len)
        return;
    pthread_mutex_lock(&reader->signal_lock);
    reader->muted = muted;
    ring_signal_samples(ring, reader->armed && !muted ? reader->thread.tid : 0);
    pthread_mutex_unlock(&reader->signal_lock);
}

/* The other sampler's first tick may come at any time. */
static void expect_change(void *context)
{
    const struct read_ring *read = context;
    struct sample_reader *reader = read->reader;
    if (read != reader->ticking)
        return;
    reader->unmuted_until = clock_ns(CLOCK_MONOTONIC) + 5 * NS_PER_MS;
    if (!reader->muted || !reader->armed)
        return;
    reader->holder.signalled_since = UINT64_MAX;
    mute(reader, false);
    reader->holder.signalled_since = clock_ns(CLOCK_MONOTONIC);
}

static void plan_sleep(struct sample_reader *reader, bool gave_way)
{
    const bool dithered = reader->lead.is_on;
    struct kernel_ticks *ticks = &reader->ticks;
    struct cpu_thread *thread = &reader->thread;
    if (dithered && ticks->samples_kernel) /* leading would cost more than the signals it saves */
        ticks->due = 0;
    if (!cpu_thread_want_timer(thread, ticks->due))
        ticks->due = 0;
    if (reader->has_missed)
        cpu_thread_regain_rank(thread);
    reader->has_missed = false;
    reader->holder.is_real_time = thread->rank != RANK_ORDINARY;
    hold_rest(&reader->holder); /* which may end the reader's slice, so it comes first */
    const uint64_t now = reader->holder.rested_at;
    kernel_ticks_plan(ticks, now, ticks->due ? reader_ticking_cpu_time(reader) : 0, gave_way);
    dither_lead_plan(&reader->lead, now);
    reader_handover(reader)->is_busy = ticks->due;
    thread->wake_from = ticks->turn_at ? MIN(ticks->from, ticks->turn_at) : ticks->from;
    thread->wake_by = ticks->turn_at ? MIN(ticks->until, ticks->turn_at + 1) : ticks->until;
    mute(reader, thread->has_timer && kernel_ticks_need_no_signal(ticks) &&
                     (!dithered || ticks->other_left));
}

/* Returns the time, or 0 if turns are not kept. */
static uint64_t end_turn(struct sample_reader *reader, uint64_t began)
{
    if (!reader->turns)
        return 0;
    struct reader_turn turn = {.from = began, .to = clock_ns(CLOCK_MONOTONIC)};
    reader_turns_add(reader->turns, turn);
    return turn.to;
}

static void serve(void *context)
{
    struct sample_reader *reader = context;
    const struct kernel_ticks *ticks = &reader->ticks;
    uint64_t began = reader->turns ? clock_ns(CLOCK_MONOTONIC) : 0;
    bool sampled = false;
    reader_catch_up_with_clock(reader);
    vec_for_each (read, &reader->all)
        sampled |= serve_ring(reader, read);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (ticks->due && ticks->turn_at && now >= ticks->turn_at) {
        reader_settle_tick(reader, true);
        dither_lead_turn(&reader->lead, now, reader_ticking_cpu_time(reader));
    } else if (!sampled && ticks->due && now >= ticks->from) {
        reader_serve_tick(reader);
        reader->cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    reader_return_to_call(reader);
    bool gave_way = reader->gives_way;
    reader->gives_way = false;
    if (gave_way) {
        uint64_t ended = end_turn(reader, began);
        cpu_thread_give_way(&reader->thread);
        reader->head_start.back_at = clock_ns(CLOCK_MONOTONIC);
        if (reader->head_start.back_at - ended > LONGEST_VAIN_YIELD)
            began = reader->head_start.back_at;
    }
    plan_sleep(reader, gave_way);
    end_turn(reader, began);
}

static struct error *hand_over_dropped(const struct ring *ring, struct taken *taken)
{
    if (!taken->period)
        return NULL;
    struct record record = {.type = PERF_RECORD_SAMPLE,
                            .pid = taken->pid,
                            .tid = taken->tid,
                            .cpu = ring->cpu,
                            .time = taken->time,
                            .sample = {.period = taken->period,
                                       .was_dropped = true,
                                       .gap = taken->gap,
                                       .snapshot = &taken->snapshot}};
    return ring->handler.handle(ring->handler.context, ring->event, &record);
}

static struct error *find_snapshot(void *context, struct record *sample)
{
    struct read_ring *read = context;
    struct taken *taken = read->queue.in_use;
    while ((!taken || taken->time < sample->time) &&
           (taken = snapshot_queue_pop(&read->queue, sample->time, read->reader->armed)))
        TRY(hand_over_dropped(read->ring, taken));
    if (taken && !taken->period && taken->since <= sample->time && taken->tid == sample->tid)
        sample->sample.snapshot = &taken->snapshot;
    return NULL;
}

struct error *sample_reader_catch_up(struct sample_reader *reader, uint64_t time)
{
    struct read_ring *read = reader->ticking;
    cpu_thread_grant_timer(&reader->thread);
    for (struct taken *taken; read && (taken = snapshot_queue_pop_dropped(&read->queue, time));)
        TRY(hand_over_dropped(read->ring, taken));
    return NULL;
}

void sample_reader_arm(struct sample_reader *reader, bool armed)
{
    if (armed == reader->armed)
        return;
    pthread_mutex_lock(&reader->signal_lock);
    reader->armed = armed;
    reader->holder.signalled_since = UINT64_MAX;
    vec_for_each (read, &reader->all) {
        rings_listen(reader->rings, read->ring, !armed);
        ring_signal_samples(read->ring, armed && !(reader->muted && read == reader->ticking)
                                            ? reader->thread.tid
                                            : 0);
    }
    pthread_mutex_unlock(&reader->signal_lock);
    if (armed)
        reader->holder.signalled_since = clock_ns(CLOCK_MONOTONIC);
}

void sample_reader_guess(struct sample_reader *reader, bool guesses)
{
    atomic_store(&reader->guesses, guesses);
}

int sample_reader_refusal(const struct sample_reader *reader)
{
    return atomic_load(&reader->refusal);
}

static void cleanup(struct sample_reader **reader)
{
    sample_reader_destroy(*reader);
}

struct error *sample_reader_create(struct rings *rings, struct live_needs *needs,
                                   handover_vec *handovers, int cpu, struct errand_thread *parent,
                                   struct sample_reader **result)
{
    CLEANUP(cleanup) struct sample_reader *reader = malloc(sizeof(*reader));
    TRY_ALLOC(reader);
    *reader = (struct sample_reader){
        .rings = rings,
        .needs = needs,
        .handovers = handovers,
        .own_pid = (uint32_t)getpid(),
        .signal_lock = PTHREAD_MUTEX_INITIALIZER,
        .thread = {.name = "prof-reader", .work = serve, .context = reader, .fd = -1},
        .holder = {.cpu = cpu, .signalled_since = UINT64_MAX}};
    vec_for_each (ring, &rings->all) {
        if ((*ring)->cpu == (uint32_t)cpu && (*ring)->reader_turns)
            reader->turns = (*ring)->reader_turns;
        if ((*ring)->cpu == (uint32_t)cpu && (*ring)->loss_kind == LOSS_SAMPLES &&
            (*ring)->attr.sample_type & PERF_SAMPLE_STACK_USER)
            TRY(vec_push(&reader->all,
                         (struct read_ring){.reader = reader, .ring = *ring, .tap.ring = *ring}));
    }
    vec_for_each (read, &reader->all) {
        snapshot_queue_init(&read->queue);
        if (!reader->ticking && read->ring->samples_clock)
            reader->ticking = read;
    }
    reader->ticks.samples_kernel = reader->ticking && !reader->ticking->ring->attr.exclude_kernel;
    struct timespec coarse = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &coarse);
    reader->ticks.scheduler_period = (uint64_t)coarse.tv_nsec;
    reader->lead = (struct dither_lead){.ring = reader->ticking ? reader->ticking->ring : NULL,
                                        .ticks = &reader->ticks};
    if (reader->all.len)
        TRY(cpu_thread_start(&reader->thread, cpu, parent));
    vec_for_each (read, &reader->all)
        read->ring->snapshots = (struct snapshot_finder){
            .find = find_snapshot, .expect_change = expect_change, .context = read};
    handover_set_reader(reader_handover(reader), reader->thread.tid);
    *result = reader->thread.pinned ? TAKE(reader) : NULL;
    return NULL;
}

void sample_reader_destroy(struct sample_reader *reader)
{
    if (!reader)
        return;
    sample_reader_arm(reader, false);
    handover_set_reader(reader_handover(reader), 0);
    cpu_thread_stop(&reader->thread);
    vec_for_each (read, &reader->all) {
        read->ring->snapshots = (struct snapshot_finder){0};
        snapshot_queue_deinit(&read->queue);
        tap_deinit(&read->tap);
    }
    taken_destroy(&reader->next);
    taken_destroy(&reader->at_tick);
    procfs_forget_runs(&reader->ticking_runs);
    vec_free(&reader->all);
    holder_deinit(&reader->holder);
    free(reader->memo);
    free(reader);
}
