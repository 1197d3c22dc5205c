#include "record/sources/off_cpu/switch_tracker.h"

#include "record/sources/off_cpu/thread_times.h"

#define LONGEST_SWITCH (50 * NS_PER_US)   /* from one thread to the next, in a slow VM */
#define EARLIEST_WAKEUP (200 * NS_PER_US) /* before the switch that it belongs to */

enum {
    SWEEP_WINDOWS = 8, /* so a file that is cut off lacks at most 4% of the times */
    MOST_HELD_WAITS = 1 << 15,
};

void switch_tracker_open(struct switch_tracker *tracker, uint64_t time)
{
    tracker->opened = time;
    tracker->sweep_at = time + SWEEP_WINDOWS * tracker_window_at(tracker, time);
}

void switch_tracker_deinit(struct switch_tracker *tracker)
{
    vec_for_each (times, &tracker->threads)
        times_deinit(times);
    vec_free(&tracker->threads);
    id_map_deinit(&tracker->times_of_tid);
}

/* The same without a record to show it. A thread seldom runs for long without one, so after a loss
 * its switch or its exit is likelier to be missing. */
static struct error *presume(struct switch_tracker *tracker, struct thread_times *times,
                             uint64_t time)
{
    if (times->doubtful && times->state == STATE_RUNNING)
        TRY(times_skip(tracker, times, time));
    return times_advance(tracker, times, time, false);
}

static struct error *drop_times(struct switch_tracker *tracker, struct thread_times *times)
{
    TRY(times_release(tracker, times, times->since));
    times_deinit(times);
    id_map_remove(&tracker->times_of_tid, times->tid);
    size_t at = (size_t)(times - tracker->threads.at);
    *times = tracker->threads.at[--tracker->threads.len];
    return at < tracker->threads.len ? id_map_put(&tracker->times_of_tid, times->tid, (uint32_t)at)
                                     : NULL;
}

/* Its exit was lost, and the session has found it gone. */
static bool has_vanished(const struct switch_tracker *tracker, const struct thread_times *times,
                         uint64_t time)
{
    uint32_t thread = pipeline_find_thread(tracker->pipeline, times->tid);
    uint64_t end = thread == NO_ID ? 1 : pipeline_thread(tracker->pipeline, thread)->end;
    return end && end < time;
}

static struct error *sweep(struct switch_tracker *tracker, uint64_t time, bool last)
{
    for (size_t i = tracker->threads.len; i-- > 0;) {
        struct thread_times *times = &tracker->threads.at[i];
        if (has_vanished(tracker, times, time)) {
            TRY(times_skip(tracker, times, time));
            TRY(drop_times(tracker, times));
            continue;
        }
        if (last)
            TRY(times_release(tracker, times, time));
        TRY(presume(tracker, times, time));
        TRY(times_close_window(tracker, times, last));
        TRY(times_flush_log(tracker, times, last));
    }
    tracker->sweep_at = time + SWEEP_WINDOWS * tracker_window_at(tracker, time);
    return NULL;
}

static struct error *reach(struct switch_tracker *tracker, uint64_t time)
{
    if (tracker->toggle_at && tracker->toggle_at <= time) {
        TRY(sweep(tracker, tracker->toggle_at, false));
        tracker->measuring = !tracker->measuring;
        tracker->toggle_at = 0;
    }
    return NULL;
}

struct error *switch_tracker_enable(struct switch_tracker *tracker, bool enable, uint64_t time)
{
    if (tracker->toggle_at && enable == tracker->measuring) /* no record has come since the last */
        TRY(reach(tracker, tracker->toggle_at));
    if (!tracker->toggle_at && enable != tracker->measuring)
        tracker->toggle_at = time;
    return NULL;
}

static struct thread_times *find_times(const struct switch_tracker *tracker, uint32_t tid)
{
    uint32_t at = id_map_get(&tracker->times_of_tid, tid);
    return at < tracker->threads.len ? &tracker->threads.at[at] : NULL;
}

/* Finds the times of a thread, or starts one in `state`. */
static struct error *get_times(struct switch_tracker *tracker, uint32_t pid, uint32_t tid,
                               enum thread_state state, uint64_t time, struct thread_times **times)
{
    time = MAX(time, tracker->opened);
    return id_map_item(&tracker->times_of_tid, &tracker->threads, tid, times,
                       (struct thread_times){.pid = pid,
                                             .tid = tid,
                                             .state = state,
                                             .stack = WAIT_UNSEEN,
                                             .next_stack = WAIT_UNSEEN,
                                             .window.from = time,
                                             .since = time});
}

static struct error *end_times(struct switch_tracker *tracker, struct thread_times *times)
{
    TRY(times_release(tracker, times, times->since));
    TRY(times_close_window(tracker, times, true));
    TRY(times_flush_log(tracker, times, true));
    return drop_times(tracker, times);
}

struct error *switch_tracker_guess(struct switch_tracker *tracker, uint32_t pid, uint32_t tid,
                                   enum thread_state state, uint32_t stack, uint64_t time)
{
    struct thread_times *times;
    TRY(get_times(tracker, pid, tid, state, 0, &times));
    times->stack = stack;
    times->guessed_at = time;
    times->stack_read_at = stack == WAIT_UNSEEN ? 0 : time;
    return NULL;
}

/* A record shows whether the thread was running just before `time`. */
static struct error *confirm(struct switch_tracker *tracker, struct thread_times *times,
                             bool running, uint64_t time)
{
    const struct hidden_delays *hidden = &times->hidden;
    if ((hidden->read_at && hidden->read_at < time) ||
        hidden->waits.len + hidden->unsplit.len >= MOST_HELD_WAITS)
        TRY(times_release(tracker, times, time));
    const bool woken_unseen = !running && times->state == STATE_BLOCKED;
    bool agrees = running == (times->state == STATE_RUNNING);
    if (!agrees && times->guessed_at)
        times->state = running ? STATE_RUNNING : STATE_PREEMPTED;
    else if (!agrees)
        TRY(times_skip(tracker, times, time));
    times->guessed_at = 0;
    times->doubtful = false;
    return times_advance(tracker, times, time, woken_unseen);
}

static struct error *see_switch(struct switch_tracker *tracker, const struct record *record,
                                uint64_t time)
{
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    struct thread_times *times = find_times(tracker, record->tid);
    if (!times) {
        /* Whole CPUs also tell of their idle task, and of the last steps of one that has exited. */
        uint32_t thread;
        if (!record->tid || record->tid == NO_ID || record->pid == NO_ID)
            return NULL;
        TRY(pipeline_get_thread(tracker->pipeline, record->pid, record->tid, time, &thread));
        if (pipeline_thread(tracker->pipeline, thread)->end)
            return NULL;
        TRY(get_times(tracker, record->pid, record->tid, out ? STATE_RUNNING : STATE_BLOCKED, time,
                      &times));
    }
    if (!out && times->state == STATE_BLOCKED && times->early.time) {
        times->state = STATE_PREEMPTED;
        times->ending = times->early;
    }
    TRY(confirm(tracker, times, out, time));
    if (!cause_is_hole(times->open.cause))
        TRY(times_log_open(tracker, times));
    times->hidden.known += times->hidden.present;
    times->hidden.present = 0;
    bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    times->state = !out ? STATE_RUNNING : preempted ? STATE_PREEMPTED : STATE_BLOCKED;
    times->stack = out ? times->next_stack : WAIT_UNSEEN;
    times->next_stack = WAIT_UNSEEN;
    times->ending = (struct wakeup){.cause = preempted ? WAKE_NOT_NEEDED : WAKE_UNKNOWN};
    if (times->state != STATE_BLOCKED || times->early.time + EARLIEST_WAKEUP < time)
        times->early = (struct wakeup){0};
    times->switched_at = time;
    times->stack_read_at = 0;
    tracker->switches++;
    return NULL;
}

static struct error *see_birth(struct switch_tracker *tracker, const struct record *record,
                               uint64_t time)
{
    struct thread_times *times = find_times(tracker, record->tid);
    /* Unless it was born while the threads were being listed, the tid's last holder lost its exit.
     */
    if (times && !times->guessed_at) {
        TRY(times_skip(tracker, times, time));
        TRY(drop_times(tracker, times));
    }
    if (tracker->ignores_births)
        return NULL;
    TRY(get_times(tracker, record->pid, record->tid, STATE_PREEMPTED, time, &times));
    times->state = STATE_PREEMPTED;
    times->hidden.has_total = !times->guessed_at;
    times->stack = WAIT_AT_BIRTH;
    times->stack_read_at = 0;
    times->ending = (struct wakeup){.time = time, .cause = WAKE_BY_BIRTH};
    uint32_t parent = pipeline_find_thread(tracker->pipeline, record->parent.tid);
    if (parent == NO_ID || !tracker->logger.write)
        return NULL;
    return pipeline_add_waker(tracker->pipeline, parent, STACK_CUT_NOT_RECORDED,
                              &times->ending.waker);
}

/* A thread other than the first that calls exec goes on under the first one's tid. */
static struct error *see_exec(struct switch_tracker *tracker, const struct record *record,
                              uint64_t time)
{
    if (find_times(tracker, record->tid))
        return NULL;
    uint32_t thread = pipeline_find_thread(tracker->pipeline, record->tid);
    if (thread == NO_ID)
        return NULL;
    struct thread_times *times =
        find_times(tracker, pipeline_thread(tracker->pipeline, thread)->tid);
    if (times) {
        TRY(times_advance(tracker, times, time, false));
        TRY(end_times(tracker, times));
    }
    return get_times(tracker, record->pid, record->tid, STATE_RUNNING, time, &times);
}

struct error *switch_tracker_see(struct switch_tracker *tracker, const struct record *record,
                                 uint64_t time)
{
    TRY(reach(tracker, time));
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return see_switch(tracker, record, time);
    if (record->type == PERF_RECORD_FORK)
        return see_birth(tracker, record, time);
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return see_exec(tracker, record, time);
    struct thread_times *times =
        record->type == PERF_RECORD_EXIT ? find_times(tracker, record->tid) : NULL;
    if (!times)
        return NULL;
    TRY(confirm(tracker, times, true, time));
    return end_times(tracker, times);
}

struct error *switch_tracker_see_stack(struct switch_tracker *tracker, uint32_t tid, uint32_t stack,
                                       uint64_t time)
{
    TRY(reach(tracker, time));
    struct thread_times *times = find_times(tracker, tid);
    if (!times)
        return NULL;
    /* With a coarse clock, the switch can be told first. */
    bool told = times->state != STATE_RUNNING && times->since == time;
    *(told ? &times->stack : &times->next_stack) = stack;
    return NULL;
}

bool switch_tracker_may_be_woken(const struct switch_tracker *tracker, uint32_t tid)
{
    const struct thread_times *times = find_times(tracker, tid);
    return times && times->state != STATE_PREEMPTED;
}

struct error *switch_tracker_wake(struct switch_tracker *tracker, uint32_t tid,
                                  const struct wakeup *wakeup)
{
    TRY(reach(tracker, wakeup->time));
    struct thread_times *times = find_times(tracker, tid);
    if (!times || times->state == STATE_PREEMPTED)
        return NULL;
    if (times->state == STATE_RUNNING) {
        times->early = *wakeup;
        return NULL;
    }
    TRY(times_advance(tracker, times, wakeup->time, false));
    times->state = STATE_PREEMPTED;
    times->ending = *wakeup;
    return NULL;
}

bool switch_tracker_replace_stack(struct switch_tracker *tracker, uint32_t tid, uint32_t stack,
                                  uint32_t better)
{
    struct thread_times *times = find_times(tracker, tid);
    if (!times || times->state == STATE_RUNNING || times->stack != stack)
        return false;
    times->stack = better;
    return true;
}

struct error *switch_tracker_see_running(struct switch_tracker *tracker, uint32_t tid,
                                         uint64_t time)
{
    struct thread_times *times = find_times(tracker, tid);
    if (!times || !times->doubtful)
        return NULL;
    if (times->state != STATE_RUNNING)
        TRY(times_skip(tracker, times, time));
    times->state = STATE_RUNNING;
    times->doubtful = false;
    return NULL;
}

void switch_tracker_see_hold(struct switch_tracker *tracker, uint32_t tid,
                             const struct sample *sample)
{
    struct thread_times *times = find_times(tracker, tid);
    if (!times)
        return;
    times->held_stack = sample->stack;
    times->held_at = sample->time;
}

/* The stack that was sampled at the switch is read too late for an interpreter's frames. */
struct error *switch_tracker_see_return(struct switch_tracker *tracker, uint32_t tid,
                                        struct reader_turn turn, uint64_t time)
{
    struct thread_times *times = find_times(tracker, tid);
    if (!times || times->ending.cause != WAKE_NOT_NEEDED || !tracker->add_wait)
        return NULL;
    if (times->switched_at - times->held_at < LONGEST_SWITCH) {
        times->stack = times->held_stack;
        times->stack_read_at = 0;
    }
    times->held_at = 0;
    if (turn.from - times->switched_at >= LONGEST_SWITCH || time - turn.to >= LONGEST_SWITCH)
        return NULL;
    times->stack = pipeline_trim_kernel(tracker->pipeline, times->stack, 0, UINT64_MAX);
    return pipeline_add_marker(tracker->pipeline, READ_MARKER, &times->stack);
}

/* In a request and its reply, the woken thread often takes the waker's CPU and has answered before
 * the waker can block. No wake-up then shows that the waker waited for it. Or the woken thread has
 * to wait until the waker blocks. Either way, that delay is the other's work. */
struct error *switch_tracker_see_handover(struct switch_tracker *tracker, uint32_t from,
                                          uint32_t tid, uint64_t time)
{
    struct thread_times *before = find_times(tracker, from), *times = find_times(tracker, tid);
    if (!times)
        return NULL;
    const uint32_t lent_to = times->lent_to;
    times->lent_to = 0;
    if (!before || time - before->switched_at >= LONGEST_SWITCH || !tracker->logger.write)
        return NULL;
    if (before->ending.cause == WAKE_NOT_NEEDED && times->ending.waker_tid == from)
        before->lent_to = tid;
    if (before->ending.cause == WAKE_NOT_NEEDED)
        return NULL;
    if (times->ending.waker_tid == from)
        times->ending.cause =
            times->ending.cause == WAKE_BY_SOFTIRQ ? WAKE_BY_BUSY_SOFTIRQ : WAKE_BY_BUSY_THREAD;
    if (lent_to != from || times->ending.cause != WAKE_NOT_NEEDED)
        return NULL;
    uint32_t thread = pipeline_find_thread(tracker->pipeline, from);
    return thread == NO_ID ? NULL
                           : pipeline_add_waker(tracker->pipeline, thread, STACK_CUT_NOT_RECORDED,
                                                &times->ending.waker);
}

struct error *switch_tracker_read_delays(struct switch_tracker *tracker, delay_reader *read,
                                         uint64_t deadline)
{
    vec_for_each (times, &tracker->threads) {
        if (times->hidden.read_at)
            TRY(times_release(tracker, times, UINT64_MAX));
    }
    for (uint64_t left = tracker->threads.len, now = 0; left && now < deadline; left--) {
        tracker->next_to_read = (tracker->next_to_read + 1) % tracker->threads.len;
        struct thread_times *times = &tracker->threads.at[tracker->next_to_read];
        struct hidden_delays *hidden = &times->hidden;
        if (hidden->has_total && !hidden->unsplit.len)
            continue;
        if (read(tracker->context, times->tid, &hidden->read_total, &now))
            hidden->read_at = now;
    }
    return NULL;
}

struct error *switch_tracker_release(struct switch_tracker *tracker, uint32_t tid, uint64_t time)
{
    struct thread_times *times = find_times(tracker, tid);
    return times ? times_release(tracker, times, time) : NULL;
}

struct error *switch_tracker_doubt(struct switch_tracker *tracker, uint64_t time)
{
    TRY(reach(tracker, time));
    vec_for_each (times, &tracker->threads) {
        TRY(presume(tracker, times, time));
        TRY(times_skip(tracker, times, time));
        times->doubtful = true;
        times->guessed_at = 0;
    }
    tracker->incomplete |= tracker->measuring;
    return NULL;
}

struct error *switch_tracker_lose(struct switch_tracker *tracker, uint64_t from, uint64_t to)
{
    TRY(switch_tracker_doubt(tracker, from));
    vec_for_each (times, &tracker->threads) {
        TRY(times_skip(tracker, times, to));
        times->next_stack = WAIT_UNSEEN;
    }
    return NULL;
}

struct error *switch_tracker_catch_up(struct switch_tracker *tracker, uint64_t time)
{
    TRY(reach(tracker, time));
    if (time < tracker->sweep_at)
        return NULL;
    TRY(sweep(tracker, time, false));
    vec_for_each (times, &tracker->threads)
        TRY(times_tell_open(tracker, times));
    return NULL;
}

struct error *switch_tracker_close(struct switch_tracker *tracker, uint64_t time)
{
    TRY(reach(tracker, time));
    TRY(sweep(tracker, time, true));
    for (uint32_t state = 0; state < THREAD_STATES; state++) {
        TRY(pipeline_add_count(
            tracker->pipeline,
            (struct count){.owner = COUNT_OF_TOTAL,
                           .event = tracker->first_event + state,
                           .status = tracker->incomplete ? COUNT_INCOMPLETE : COUNT_EXACT,
                           .from = tracker->opened,
                           .to = MAX(time, tracker->opened),
                           .value = tracker->totals[state]}));
        tracker->totals[state] = 0;
    }
    tracker->incomplete = false;
    vec_for_each (times, &tracker->threads)
        times->window.incomplete = false;
    switch_tracker_open(tracker, time);
    return NULL;
}
