#include "record/live/reader_ticks.h"

#include "record/live/reader_take.h"

uint64_t reader_ticking_cpu_time(struct sample_reader *reader)
{
    reader->runs = procfs_kept_runs(&reader->ticking_runs, (pid_t)reader->ticks.tid);
    return reader->runs.time;
}

/* When the reader was woken. A thread that was not held has run while the reader waited. */
static uint64_t cpu_time_at_wake(struct sample_reader *reader, bool held)
{
    return reader_ticking_cpu_time(reader) - (held ? 0 : reader->holder.delay);
}

void reader_follow_ticks(struct sample_reader *reader, const struct record *record, bool held,
                         uint64_t stack_end)
{
    const struct holder *holder = &reader->holder;
    reader->ticking_thread =
        (struct held_thread){.pid = record->pid, .tid = record->tid, .stack_end = stack_end};
    if (kernel_ticks_see_sample(&reader->ticks, record->tid, record->time, record->sample.period,
                                !held) &&
        holder->delay != UINT64_MAX)
        kernel_ticks_await(&reader->ticks,
                           cpu_time_at_wake(reader, held) - (holder->woken - record->time));
}

void reader_settle_tick(struct sample_reader *reader, bool confirmed)
{
    if (reader->is_unconfirmed && confirmed &&
        snapshot_queue_put(&reader->ticking->queue, &reader->at_tick, 0))
        rings_wake(reader->rings);
    reader->is_unconfirmed = false;
}

/* A ring that is nearly full drops samples too. */
void reader_serve_tick(struct sample_reader *reader)
{
    const struct holder *holder = &reader->holder;
    const struct ring *ring = reader->ticking->ring;
    struct held_thread thread = reader->ticking_thread;
    const struct task_runs at_rest = reader->runs;
    reader_settle_tick(reader, true);
    bool held = hold_begin_at_wake(&reader->holder, thread.tid);
    if (holder->delay == UINT64_MAX ||
        tap_backlog(&reader->ticking->tap) + ring->attr.sample_stack_user + KIB > ring->size) {
        reader->ticks.due = 0;
        return;
    }
    uint64_t cpu_time = cpu_time_at_wake(reader, held);
    bool is_tick = kernel_ticks_is_due(&reader->ticks, holder->woken, cpu_time) &&
                   ring->attr.exclude_kernel,
         moved = false;
    if (is_tick && reader->ticks.paused)
        is_tick = hold_may_be_back(holder, at_rest, reader->runs) &&
                  hold_found_back(&reader->holder, thread.tid, &moved);
    moved &= !is_tick || !kernel_ticks_is_punctual(&reader->ticks, cpu_time);
    is_tick &= !moved;
    kernel_ticks_see_wake(&reader->ticks, holder->woken, cpu_time, is_tick);
    if (moved) /* each CPU has a clock of its own */
        reader->ticks.due = 0;
    if (!is_tick || !ring->misses_kernel || !reader_is_in_time(reader, holder->woken, held))
        return;
    struct capture capture = {0};
    live_needs_look_up(reader->needs, thread.pid, thread.tid, &(struct stack_hint){0}, &capture);
    if (!capture.needs_no_registers ||
        !reader_take(reader, thread, &(struct stack_hint){0}, &capture))
        return;
    struct taken *taken = reader->next;
    taken->since = taken->time = holder->woken;
    taken->period = reader->ticks.period;
    reader->next = reader->at_tick;
    reader->at_tick = taken;
    reader->is_unconfirmed = true;
}
