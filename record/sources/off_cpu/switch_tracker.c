#include "record/sources/off_cpu/switch_tracker.h"

#define SHORTEST_WINDOW (5 * NS_PER_MS)
#define LONGEST_SWITCH (50 * NS_PER_US)   /* from one thread to the next, in a slow VM */
#define EARLIEST_WAKEUP (200 * NS_PER_US) /* before the switch that it belongs to */

enum {
    WINDOWS = 200,        /* in the time recorded so far */
    SWEEP_WINDOWS = 64,   /* so that a recording that is cut short has most of its long waits */
    LOG_WINDOWS = 8,      /* in one window of a wait_log */
    MOST_OPEN_WAITS = 64, /* distinct stacks of one thread */
    MOST_HELD_WAITS = 1 << 15,
};

static uint64_t window_at(const struct switch_tracker *tracker, uint64_t time)
{
    return MAX((time - MIN(time, tracker->opened)) / WINDOWS, SHORTEST_WINDOW);
}

void switch_tracker_open(struct switch_tracker *tracker, uint64_t time)
{
    tracker->opened = time;
    tracker->sweep_at = time + SWEEP_WINDOWS * SHORTEST_WINDOW;
}

static void times_deinit(struct thread_times *times)
{
    vec_free(&times->window.waits);
    vec_free(&times->log.sums);
    hidden_delays_deinit(&times->hidden);
}

void switch_tracker_deinit(struct switch_tracker *tracker)
{
    vec_for_each (times, &tracker->threads)
        times_deinit(times);
    vec_free(&tracker->threads);
    id_map_deinit(&tracker->times_of_tid);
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
    vec_for_each (wait, &window->waits)
        TRY(tracker->add_wait(tracker->context, thread, wait));
    return NULL;
}

static struct error *close_window(struct switch_tracker *tracker, struct thread_times *times,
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
                        LOG_WINDOWS * window_at(tracker, wait.from + wait.span));
}

/* Splits the waits with unseen wake-ups, by a reading that is older than `time` or else by a guess,
 * and writes what was held back for them. */
static struct error *release(struct switch_tracker *tracker, struct thread_times *times,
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

static bool is_hole(enum wake_cause cause)
{
    return cause == WAKE_LOST || cause == WAKE_PAUSED;
}

static struct error *log_open(struct switch_tracker *tracker, struct thread_times *times)
{
    struct wait wait = times->open;
    times->open = (struct wait){0};
    if (!wait.span || !tracker->logger.write)
        return NULL;
    uint64_t end = wait.from + wait.span;
    wait.stack = is_hole(wait.cause) ? WAIT_UNSEEN : stack_until(times, end);
    if (!is_hole(wait.cause)) {
        wait.cause = times->ending.cause;
        wait.waker = times->ending.waker;
    }
    return times->hidden.unsplit.len ? vec_push(&times->hidden.waits, wait)
                                     : log_wait(tracker, times, wait);
}

/* Adds the time up to `time` to the present wait; or, unless `hole` is WAKE_UNKNOWN, to a hole. */
static struct error *extend_open(struct switch_tracker *tracker, struct thread_times *times,
                                 uint64_t time, enum wake_cause hole)
{
    if (time <= times->since)
        return NULL;
    struct wait *open = &times->open;
    if (open->cause != hole)
        TRY(log_open(tracker, times));
    if (!is_hole(hole) && times->state == STATE_RUNNING)
        return NULL;
    if (!open->span)
        *open = (struct wait){.from = times->since, .cause = hole};
    bool delayed = !is_hole(hole) && times->state == STATE_PREEMPTED;
    *(delayed ? &open->delayed : &open->blocked) += time - times->since;
    open->span += time - times->since;
    return NULL;
}

/* `last` writes the present wait too, as far as it has come. */
static struct error *flush_log(struct switch_tracker *tracker, struct thread_times *times,
                               bool last)
{
    if (last) {
        if (times->state == STATE_BLOCKED)
            times->ending.cause = WAKE_NOT_YET;
        TRY(log_open(tracker, times));
        /* A waker's number is that of one file. */
        times->ending.cause = times->state == STATE_PREEMPTED ? WAKE_NOT_NEEDED : WAKE_UNKNOWN;
        times->ending.waker = NO_WAKER;
        times->ending.waker_tid = 0;
        times->early = (struct wakeup){0};
        times->held_at = 0;
    }
    return wait_log_flush(&tracker->logger, &times->log, times->pid, times->tid);
}

/* Leaves the time up to `time` out. */
static struct error *skip(struct switch_tracker *tracker, struct thread_times *times, uint64_t time)
{
    TRY(extend_open(tracker, times, time, tracker->measuring ? WAKE_LOST : WAKE_PAUSED));
    times->since = MAX(times->since, time);
    times->window.incomplete |= tracker->measuring;
    hidden_delays_lose_track(&times->hidden);
    tracker->incomplete |= tracker->measuring;
    return NULL;
}

/* The thread has been in its state up to `time`. `woken_unseen`: it was blocked, and now runs. */
static struct error *advance(struct switch_tracker *tracker, struct thread_times *times,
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
    uint64_t span = time - times->since, window = window_at(tracker, time);
    if (span >= window)
        TRY(close_window(tracker, times, false));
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
    return full ? close_window(tracker, times, false) : NULL;
}

/* The same without a record to show it. A thread seldom runs for long without one, so after a loss
 * its switch or its exit is likelier to be missing. */
static struct error *presume(struct switch_tracker *tracker, struct thread_times *times,
                             uint64_t time)
{
    if (times->doubtful && times->state == STATE_RUNNING)
        TRY(skip(tracker, times, time));
    return advance(tracker, times, time, false);
}

static struct error *drop_times(struct switch_tracker *tracker, struct thread_times *times)
{
    TRY(release(tracker, times, times->since));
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
            TRY(skip(tracker, times, time));
            TRY(drop_times(tracker, times));
            continue;
        }
        if (last)
            TRY(release(tracker, times, time));
        TRY(presume(tracker, times, time));
        TRY(close_window(tracker, times, last));
        TRY(flush_log(tracker, times, last));
    }
    tracker->sweep_at = time + SWEEP_WINDOWS * window_at(tracker, time);
    return NULL;
}

static struct error *reach(struct switch_tracker *tracker, uint64_t time)
{
    if (tracker->toggle_at && tracker->toggle_at <= time) {
        TRY(sweep(tracker, tracker->toggle_at, false));
        tracker->measuring = !tracker->measuring;
        tracker->toggle_at = 0;
    }
    return time >= tracker->sweep_at ? sweep(tracker, time, false) : NULL;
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
    TRY(release(tracker, times, times->since));
    TRY(close_window(tracker, times, true));
    TRY(flush_log(tracker, times, true));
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
        TRY(release(tracker, times, time));
    const bool woken_unseen = !running && times->state == STATE_BLOCKED;
    bool agrees = running == (times->state == STATE_RUNNING);
    if (!agrees && times->guessed_at)
        times->state = running ? STATE_RUNNING : STATE_PREEMPTED;
    else if (!agrees)
        TRY(skip(tracker, times, time));
    times->guessed_at = 0;
    times->doubtful = false;
    return advance(tracker, times, time, woken_unseen);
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
    if (!is_hole(times->open.cause))
        TRY(log_open(tracker, times));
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
        TRY(skip(tracker, times, time));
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
        TRY(advance(tracker, times, time, false));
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
    TRY(advance(tracker, times, wakeup->time, false));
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
        TRY(skip(tracker, times, time));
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
            TRY(release(tracker, times, UINT64_MAX));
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
    return times ? release(tracker, times, time) : NULL;
}

struct error *switch_tracker_doubt(struct switch_tracker *tracker, uint64_t time)
{
    TRY(reach(tracker, time));
    vec_for_each (times, &tracker->threads) {
        TRY(presume(tracker, times, time));
        TRY(skip(tracker, times, time));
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
        TRY(skip(tracker, times, to));
        times->next_stack = WAIT_UNSEEN;
    }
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
