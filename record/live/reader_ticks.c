#include "record/live/reader_ticks.h"

#include "record/live/reader_take.h"

uint64_t reader_ticking_cpu_time(struct sample_reader *reader)
{
    uint64_t turns = reader->runs.turns;
    reader->runs = procfs_kept_runs(&reader->ticking_runs, (pid_t)reader->ticks.tid);
    kernel_ticks_see_turns(&reader->ticks, reader->runs.turns - turns);
    if (reader->runs.turns - turns > 1)
        kernel_ticks_see_switch(&reader->ticks, reader->runs.time);
    return reader->runs.time;
}

/* When the reader was woken. A thread that was not held has run while the reader waited. */
static uint64_t cpu_time_at_wake(struct sample_reader *reader, bool held)
{
    return reader_ticking_cpu_time(reader) - (held ? 0 : reader->holder.delay);
}

/* A time in which the clock is off would pass for a long call. */
void reader_catch_up_with_clock(struct sample_reader *reader)
{
    dither_lead_catch_up(&reader->lead);
    if (!reader->ticks.due)
        return;
    uint64_t period = ring_period(reader->ticking->ring);
    if (period != reader->ticks.period)
        kernel_ticks_lose_phase(&reader->ticks, period);
}

void reader_follow_ticks(struct sample_reader *reader, const struct record *record, bool held,
                         uint64_t stack_end)
{
    const struct holder *holder = &reader->holder;
    reader->ticking_thread =
        (struct followed_thread){.pid = record->pid, .tid = record->tid, .stack_end = stack_end};
    if (record->tid == reader->in_call.tid)
        reader->returns_left = 0;
    if (!kernel_ticks_see_sample(&reader->ticks, record->tid, record->time, record->sample.period,
                                 !held))
        return;
    if (holder->delay != UINT64_MAX) {
        kernel_ticks_await(&reader->ticks,
                           cpu_time_at_wake(reader, held) - (holder->woken - record->time));
    } else if (reader->ticking->ring->misses_kernel) {
        kernel_ticks_await(&reader->ticks, reader_ticking_cpu_time(reader));
        kernel_ticks_lose_phase(&reader->ticks, record->sample.period);
    }
}

void reader_settle_tick(struct sample_reader *reader, bool confirmed)
{
    if (reader->is_unconfirmed && confirmed &&
        snapshot_queue_put(&reader->ticking->queue, &reader->at_tick, 0))
        rings_wake(reader->rings);
    reader->is_unconfirmed = false;
}

/* Each CPU has a clock of its own. Returns whether the thread is still here. */
static bool keep_or_hand_over(struct sample_reader *reader, struct followed_thread thread)
{
    struct task_place place = hold_place_of(&reader->holder, thread.tid);
    if (place.state && place.cpu == reader->holder.cpu)
        return true;
    if (place.state != 'R' || (size_t)place.cpu >= reader->handovers->len || !reader->memo)
        return false;
    memcpy(&thread.memo, thread_memo_in(reader->memo, thread.tid), sizeof(thread.memo));
    if (thread.memo.tid == thread.tid)
        handover_offer(&reader->handovers->at[place.cpu], thread);
    return false;
}

static void keep_in_mind(struct sample_reader *reader, struct followed_thread thread)
{
    enum { MOST_RETURNS = 8 };
    reader->in_call = thread;
    reader->returns_left = MOST_RETURNS;
}

void reader_return_to_call(struct sample_reader *reader)
{
    struct followed_thread moved = handover_accept(reader_handover(reader));
    if (moved.tid && reader_memo(reader)) {
        memcpy(thread_memo_in(reader->memo, moved.tid), &moved.memo, sizeof(moved.memo));
        keep_in_mind(reader, moved);
    }
    struct kernel_ticks *ticks = &reader->ticks;
    const struct followed_thread thread = reader->in_call;
    if (!reader->returns_left || ticks->due || !reader->ticking || !reader->armed)
        return;
    reader->returns_left--;
    if (!keep_or_hand_over(reader, thread)) {
        reader->returns_left = 0;
        return;
    }
    const struct ring *ring = reader->ticking->ring;
    reader_settle_tick(reader, true);
    reader->ticking_thread = thread;
    kernel_ticks_adopt(ticks, thread.tid, ring_period(ring),
                       procfs_kept_runs(&reader->ticking_runs, (pid_t)thread.tid).time);
}

static bool read_at_tick(struct sample_reader *reader, uint64_t cpu_time)
{
    const struct held_thread thread = {.pid = reader->ticking_thread.pid,
                                       .tid = reader->ticking_thread.tid,
                                       .stack_end = reader->ticking_thread.stack_end};
    struct capture capture = {0};
    live_needs_look_up(reader->needs, thread.pid, thread.tid, &(struct stack_hint){0}, &capture);
    if (!capture.needs_no_registers ||
        !reader_take(reader, thread, &(struct stack_hint){0}, &capture))
        return false;
    struct taken *taken = reader->next;
    taken->since = taken->time = reader->holder.woken;
    taken->period = reader->ticks.period;
    taken->gap = kernel_ticks_see_read(&reader->ticks, cpu_time);
    reader->next = reader->at_tick;
    reader->at_tick = taken;
    reader->is_unconfirmed = true;
    if (kernel_ticks_is_in_long_call(&reader->ticks, cpu_time))
        keep_in_mind(reader, reader->ticking_thread);
    return true;
}

/* A ring that is nearly full drops samples too. */
void reader_serve_tick(struct sample_reader *reader)
{
    const struct holder *holder = &reader->holder;
    const struct ring *ring = reader->ticking->ring;
    struct kernel_ticks *ticks = &reader->ticks;
    const struct task_runs at_rest = reader->runs;
    reader_settle_tick(reader, true);
    bool held = hold_begin_at_wake(&reader->holder, ticks->tid);
    if (tap_backlog(&reader->ticking->tap) + ring->attr.sample_stack_user + KIB > ring->size) {
        ticks->due = 0;
        return;
    }
    if (holder->delay == UINT64_MAX) {
        kernel_ticks_see_unknown_wake(ticks);
        return;
    }
    uint64_t cpu_time = cpu_time_at_wake(reader, held);
    bool is_tick = kernel_ticks_is_due(ticks, holder->woken, cpu_time) && ring->attr.exclude_kernel,
         moved = false;
    if (is_tick && ticks->paused)
        is_tick = hold_may_be_back(holder, at_rest, reader->runs) &&
                  hold_found_back(&reader->holder, ticks->tid, &moved);
    moved &= !is_tick || !kernel_ticks_is_punctual(ticks, cpu_time);
    is_tick &= !moved;
    kernel_ticks_see_wake(ticks, holder->woken, cpu_time, is_tick);
    if (is_tick && ring->misses_kernel) {
        /* A kernel that does not preempt lets the reader in late, but still within the call. */
        bool in_time = reader_is_in_time(reader, holder->woken, held);
        if ((in_time || kernel_ticks_is_in_long_call(ticks, reader->runs.time)) &&
            read_at_tick(reader, reader->runs.time))
            return;
    }
    bool may_have_left = moved || kernel_ticks_is_in_long_call(ticks, cpu_time);
    if (may_have_left &&
        !(ring->misses_kernel && keep_or_hand_over(reader, reader->ticking_thread)))
        ticks->due = reader->returns_left = 0;
    ticks->is_out_of_step |= moved;
}
