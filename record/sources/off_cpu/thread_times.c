#include "record/sources/off_cpu/thread_times.h"

#define SHORTEST_WINDOW (5 * NS_PER_MS)

enum {
    WINDOWS = 200,        /* in the time recorded so far */
    LOG_WINDOWS = 8,      /* in one window of a wait_log */
    MOST_OPEN_WAITS = 64, /* distinct stacks of one thread */
};

uint64_t tracker_window_at(const struct switch_tracker *tracker, uint64_t time)
{
    return MAX((time - MIN(time, tracker->opened)) / WINDOWS, SHORTEST_WINDOW);
}

void times_deinit(struct thread_times *times)
{
    vec_free(&times->window.waits);
    vec_free(&times->log.sums);
    hidden_delays_deinit(&times->hidden);
}

/* `last` writes the zeros too, so that every state has a count that reaches the thread's end. */
static struct error *write_window(struct switch_tracker *tracker, const struct thread_times *times,
                                  const struct state_window *window, bool last)
{
    uint32_t thread;
    TRY(pipeline_get_thread(tracker->pipeline, times->pid, times->tid, window->to, &thread));
    for (uint32_t state = 0; state < THREAD_STATES; state++) {
        struct count count = {.owner = COUNT_OF_THREAD,
                              .id = thread,
                              .event = tracker->first_event + state,
                              .status = window->incomplete ? COUNT_INCOMPLETE : COUNT_EXACT,
                              .from = window->from,
                              .to = window->to,
                              .value = window->spent[state]};
        if (count.value || last)
            TRY(pipeline_add_count(tracker->pipeline, count));
        tracker->totals[state] += count.value;
    }
    for (size_t i = 0; tracker->add_wait && i < window->waits.len; i++)
        TRY(tracker->add_wait(tracker->context, thread, &window->waits.at[i]));
    return NULL;
}

struct error *times_close_window(struct switch_tracker *tracker, struct thread_times *times,
                                 bool last)
{
    struct state_window *window = &times->window;
    window->to = times->since;
    if (times->hidden.unsplit.len) {
        TRY(vec_push(&times->hidden.windows, *window));
        *window = (struct state_window){.incomplete = window->incomplete};
    } else {
        TRY(write_window(tracker, times, window, last));
        memset(window->spent, 0, sizeof(window->spent));
        window->waits.len = 0;
    }
    window->from = times->since;
    return NULL;
}

static struct error *log_wait(struct switch_tracker *tracker, struct thread_times *times,
                              struct wait wait)
{
    return wait_log_add(&tracker->logger, &times->log, times->pid, times->tid, wait,
                        LOG_WINDOWS * tracker_window_at(tracker, wait.from + wait.span));
}

struct error *times_release(struct switch_tracker *tracker, struct thread_times *times,
                            uint64_t time)
{
    struct hidden_delays *hidden = &times->hidden;
    TRY(hidden->read_at && hidden->read_at < time ? hidden_delays_split(hidden, &times->window)
                                                  : hidden_delays_guess(hidden, &times->window));
    tracker->longest_hidden = MAX(tracker->longest_hidden, hidden->mean);
    vec_for_each (window, &hidden->windows) {
        TRY(write_window(tracker, times, window, false));
        vec_free(&window->waits);
    }
    vec_for_each (wait, &hidden->waits)
        TRY(log_wait(tracker, times, *wait));
    hidden->windows.len = hidden->waits.len = 0;
    return NULL;
}

static uint32_t stack_until(const struct thread_times *times, uint64_t time)
{
    return time < times->stack_read_at ? WAIT_UNSEEN : times->stack;
}

struct error *times_log_open(struct switch_tracker *tracker, struct thread_times *times)
{
    struct wait wait = times->open;
    times->open = (struct wait){0};
    if (!wait.span || !tracker->logger.write)
        return NULL;
    uint64_t end = wait.from + wait.span;
    wait.stack = cause_is_hole(wait.cause) ? WAIT_UNSEEN : stack_until(times, end);
    if (!cause_is_hole(wait.cause)) {
        wait.cause = times->ending.cause;
        wait.waker = times->ending.waker;
    }
    return times->hidden.unsplit.len ? vec_push(&times->hidden.waits, wait)
                                     : log_wait(tracker, times, wait);
}

struct error *times_tell_open(struct switch_tracker *tracker, struct thread_times *times)
{
    struct wait wait = times->open;
    wait.stack = stack_until(times, wait.from + wait.span);
    if (!wait.span || !tracker->logger.write || times->state != STATE_BLOCKED ||
        cause_is_hole(wait.cause) ||
        (wait.from == times->told_from && wait.stack == times->told_stack))
        return NULL;
    times->told_from = wait.from;
    times->told_stack = wait.stack;
    wait.cause = WAKE_UNDER_WAY;
    wait.count = 1;
    return tracker->logger.write(tracker->logger.context, times->pid, times->tid, &wait);
}

/* Adds the time up to `time` to the present wait; or, unless `hole` is WAKE_UNKNOWN, to a hole. */
static struct error *extend_open(struct switch_tracker *tracker, struct thread_times *times,
                                 uint64_t time, enum wake_cause hole)
{
    if (time <= times->since)
        return NULL;
    struct wait *open = &times->open;
    if (open->cause != hole) {
        /* Also a recording that ends before its threads do is paused first. */
        const enum wake_cause ending = times->ending.cause;
        if (hole == WAKE_PAUSED && times->state == STATE_BLOCKED)
            times->ending.cause = WAKE_NOT_YET;
        TRY(times_log_open(tracker, times));
        times->ending.cause = ending;
    }
    if (!cause_is_hole(hole) && times->state == STATE_RUNNING)
        return NULL;
    if (!open->span)
        *open = (struct wait){.from = times->since, .cause = hole};
    bool delayed = !cause_is_hole(hole) && times->state == STATE_PREEMPTED;
    *(delayed ? &open->delayed : &open->blocked) += time - times->since;
    open->span += time - times->since;
    return NULL;
}

struct error *times_flush_log(struct switch_tracker *tracker, struct thread_times *times, bool last)
{
    if (last) {
        if (times->state == STATE_BLOCKED)
            times->ending.cause = WAKE_NOT_YET;
        TRY(times_log_open(tracker, times));
        /* A waker's number is that of one file. */
        times->ending.cause = times->state == STATE_PREEMPTED ? WAKE_NOT_NEEDED : WAKE_UNKNOWN;
        times->ending.waker = NO_WAKER;
        times->ending.waker_tid = 0;
        times->early = (struct wakeup){0};
        times->held_at = 0;
    }
    return wait_log_flush(&tracker->logger, &times->log, times->pid, times->tid);
}

struct error *times_skip(struct switch_tracker *tracker, struct thread_times *times, uint64_t time)
{
    TRY(extend_open(tracker, times, time, tracker->measuring ? WAKE_LOST : WAKE_PAUSED));
    times->since = MAX(times->since, time);
    times->window.incomplete |= tracker->measuring;
    hidden_delays_lose_track(&times->hidden);
    tracker->incomplete |= tracker->measuring;
    return NULL;
}

struct error *times_advance(struct switch_tracker *tracker, struct thread_times *times,
                            uint64_t time, bool woken_unseen)
{
    if (time <= times->since)
        return NULL;
    TRY(extend_open(tracker, times, time, tracker->measuring ? WAKE_UNKNOWN : WAKE_PAUSED));
    if (!tracker->measuring) {
        times->window.from = times->since = time;
        hidden_delays_lose_track(&times->hidden);
        return NULL;
    }
    uint64_t span = time - times->since, window = tracker_window_at(tracker, time);
    if (span >= window)
        TRY(times_close_window(tracker, times, false));
    const uint32_t stack = stack_until(times, time);
    struct hidden_delays *hidden = &times->hidden;
    times->window.spent[times->state] += span;
    hidden->present += times->state == STATE_PREEMPTED ? span : 0;
    if (times->state != STATE_RUNNING && tracker->add_wait)
        TRY(state_window_add_wait(&times->window, (struct off_cpu_sum){.stack = stack,
                                                                       .state = times->state,
                                                                       .from = times->since,
                                                                       .length = span}));
    if (woken_unseen && tracker->has_readings)
        TRY(vec_push(&hidden->unsplit,
                     (struct unsplit_wait){.window = (uint32_t)hidden->windows.len,
                                           .wait = (uint32_t)hidden->waits.len,
                                           .stack = stack,
                                           .length = span,
                                           .end = time}));
    times->since = time;
    bool full = time - times->window.from >= window || times->window.waits.len >= MOST_OPEN_WAITS;
    return full ? times_close_window(tracker, times, false) : NULL;
}
