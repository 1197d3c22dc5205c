#include "record/loop.h"

#include "record/attach.h"
#include "record/target/priority.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#define TICK (250 * NS_PER_MS)
#define FLUSH_INTERVAL (500 * NS_PER_MS)
#define PRUNE_INTERVAL (1 * NS_PER_S)
#define FORGET_INTERVAL (60 * NS_PER_S)
/* A signal sent to the process group has reached the target too, which then ends within this. */
#define FORWARD_AFTER (200 * NS_PER_MS)
/* Threads report their counts as they exit, so a signalled target gets this long to do so. */
#define STOP_AFTER (2 * NS_PER_S)
/* After Ctrl-Z, a traced target's handlers need prof until they have stopped their processes. */
#define SUSPEND_CHECK (50 * NS_PER_MS)
#define SUSPEND_WITHIN (2 * NS_PER_S)
#define NEVER UINT64_MAX

struct loop {
    const struct loop_parts *parts;
    uint64_t now;
    uint64_t tick_at, flush_at, prune_at, forget_at;
    uint64_t enable_at, expire_at, stop_at, forward_at, suspend_at, rotate_at; /* or NEVER */
    uint64_t suspend_by;
    int living_fd; /* see attach_open_living() */
    struct own_priority priority;
    uint64_t lost, raise_at; /* the samples lost when that was last raised, and its next turn */
};

void loop_update_status(const struct loop_parts *parts)
{
    const struct measurement *measurement = parts->measurement;
    struct record_status *status = parts->status;
    status->totals = *pipeline_totals(measurement->pipeline);
    status->elapsed =
        (measurement->end ? measurement->end : measurement_now(measurement)) - measurement->start;
    status->paused = measurement->paused;
    status->file_size = recording_size(parts->recording);
    status->files = parts->recording->finished.intervals;
}

static void suspend(const struct loop_parts *parts)
{
    observer_release_terminal(parts->queue->observer);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static bool next_signal(const struct loop_parts *parts, struct signalfd_siginfo *info)
{
    return read(parts->tracer->target->signal_fd, info, sizeof(*info)) == sizeof(*info);
}

static bool came_from_keyboard(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;
}

/* Tracees wait for prof at every signal and birth, so it may stop only when they have. */
static void ask_to_suspend(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    if (tracer_is_idle(parts->tracer)) {
        suspend(parts);
    } else if (record_attaches(parts->options)) {
        warn_of(parts->queue->observer->warnings, WARNING_STATUS,
                "suspending prof would stall the process; Ctrl-C ends it");
    } else {
        loop->suspend_at = loop->now + SUSPEND_CHECK;
        loop->suspend_by = loop->now + SUSPEND_WITHIN;
    }
}

static void follow_target_into_suspension(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    loop->suspend_at = NEVER;
    pid_t pid = parts->tracer->target->pid;
    if (tracer_is_suspended(parts->tracer, pid) || procfs_status(pid).state == 'T')
        suspend(parts);
    else if (loop->now < loop->suspend_by)
        loop->suspend_at = loop->now + SUSPEND_CHECK;
}

static void ask_to_stop(struct loop *loop, const struct signalfd_siginfo *info)
{
    bool has_command = target_runs(loop->parts->tracer->target);
    loop->parts->status->interrupted = (int)info->ssi_signo;
    loop->parts->status->by_keyboard = came_from_keyboard(info);
    loop->stop_at = MIN(loop->stop_at, loop->now + (has_command ? STOP_AFTER : 0));
    if (has_command && !came_from_keyboard(info))
        loop->forward_at = MIN(loop->forward_at, loop->now + FORWARD_AFTER);
}

static struct error *handle_signals(struct loop *loop)
{
    bool reap = false;
    for (struct signalfd_siginfo info; next_signal(loop->parts, &info);) {
        if (info.ssi_signo == SIGCHLD)
            reap = true;
        else if (info.ssi_signo == SIGTSTP)
            ask_to_suspend(loop);
        else
            ask_to_stop(loop, &info);
    }
    return reap ? tracer_reap(loop->parts->tracer) : NULL;
}

static struct error *handle_commands(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    for (enum control_command command; (command = control_next(parts->control));) {
        if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
            loop->enable_at = NEVER;
            TRY(measurement_enable(parts->measurement, command == CONTROL_ENABLE));
        } else if (command == CONTROL_STOP) {
            loop->enable_at = NEVER;
            loop->expire_at = loop->now;
        } else if (command == CONTROL_UNKNOWN) {
            warn_of(parts->queue->observer->warnings, WARNING_STATUS,
                    "--control knows enable, disable, ping and stop, not %s", parts->control->word);
        }
        control_acknowledge(parts->control);
    }
    return NULL;
}

static struct error *tick(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    loop->tick_at = loop->now + TICK;
    TRY(measurement_tick(parts->measurement));
    if (!parts->tracer->target->pid && attach_has_ended(parts->options))
        loop->stop_at = loop->now;
    TRY(recording_collect(parts->recording));
    loop_update_status(parts);
    observer_deliver(parts->queue, false);
    observer_show_progress(parts->queue->observer, parts->status);
    if (loop->now < loop->flush_at)
        return NULL;
    loop->flush_at = loop->now + FLUSH_INTERVAL;
    /* Without a file, the threads' rows are the result, and all stay in memory anyway. */
    if (loop->now >= loop->prune_at && parts->options->output) {
        loop->prune_at = loop->now + PRUNE_INTERVAL;
        TRY(measurement_prune(parts->measurement, parts->status->files));
    }
    TRY(intervals_flush(parts->measurement, parts->recording));
    if (loop->now < loop->forget_at)
        return NULL;
    loop->forget_at = loop->now + FORGET_INTERVAL;
    return intervals_forget(parts->measurement, parts->recording);
}

/* Boundaries keep to their schedule, and those that were missed are left out. */
static struct error *rotate(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    if (loop->now >= loop->stop_at || parts->tracer->target->ended)
        return NULL;
    uint64_t interval = parts->options->rotate;
    loop->rotate_at += ((loop->now - loop->rotate_at) / interval + 1) * interval;
    return intervals_rotate(parts->measurement, parts->recording);
}

/* If prof was kept waiting beyond the delay, that takes nothing from the duration. */
static struct error *end_delay(struct loop *loop)
{
    TRY(measurement_enable(loop->parts->measurement, true));
    uint64_t late = clock_ns(CLOCK_MONOTONIC) - loop->enable_at;
    if (loop->expire_at != NEVER)
        loop->expire_at += late;
    if (loop->rotate_at != NEVER)
        loop->rotate_at += late;
    loop->enable_at = NEVER;
    return NULL;
}

static struct error *handle_timers(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    if (loop->now >= loop->enable_at)
        TRY(end_delay(loop));
    if (loop->now >= loop->expire_at && !parts->tracer->target->ended) {
        loop->stop_at = loop->now;
        parts->status->expired = true;
    }
    if (loop->now >= loop->forward_at && target_runs(parts->tracer->target)) {
        kill(parts->tracer->target->pid, parts->status->interrupted);
        loop->forward_at = NEVER;
    }
    if (loop->now >= loop->suspend_at)
        follow_target_into_suspension(loop);
    if (loop->now >= loop->rotate_at)
        TRY(rotate(loop));
    return loop->now < loop->tick_at ? NULL : tick(loop);
}

static int timeout_ms(const struct loop *loop)
{
    const uint64_t times[] = {loop->enable_at,
                              loop->expire_at,
                              loop->stop_at,
                              loop->forward_at,
                              loop->suspend_at,
                              loop->rotate_at,
                              rings_wake_at(&loop->parts->measurement->rings, loop->now),
                              live_reads_wake_at(&loop->parts->measurement->host.reads, loop->now)};
    uint64_t wake_at = loop->tick_at;
    for (size_t i = 0; i < ARRAY_SIZE(times); i++)
        wake_at = MIN(wake_at, times[i]);
    if (wake_at <= loop->now || loop->parts->tracer->behind ||
        loop->parts->measurement->rings.behind)
        return 0;
    return (int)((wake_at - loop->now) / NS_PER_MS) + 1;
}

/* With -a, the kernel's own threads would count as the target's. */
static struct error *keep_up(struct loop *loop)
{
    struct measurement *measurement = loop->parts->measurement;
    const uint64_t lost = measurement->rings.losses[LOSS_SAMPLES];
    if (lost == loop->lost || loop->now < loop->raise_at ||
        record_watches_cpus(loop->parts->options))
        return NULL;
    loop->lost = lost;
    loop->raise_at = loop->now + TICK;
    return priority_raise(&loop->priority, measurement->pipeline, &measurement->warnings);
}

static struct error *listen_to(const struct loop_parts *parts, int fd, uint32_t events, void *owner)
{
    struct epoll_event wanted = {.events = events, .data.ptr = owner};
    if (fd >= 0 && epoll_ctl(parts->measurement->rings.epoll_fd, EPOLL_CTL_ADD, fd, &wanted) != 0)
        return error_errno(errno, "cannot wait for signals and commands");
    return NULL;
}

/* The elapsed time ends with the last attached process. Ticks look for that too, but seldom. */
static struct error *await_next_end(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    if (parts->tracer->target->pid || parts->measurement->counts.engine->traces)
        return NULL; /* see is_over() */
    close_fd(&loop->living_fd);
    loop->living_fd = attach_open_living(parts->options);
    if (loop->living_fd < 0 && attach_has_ended(parts->options))
        loop->stop_at = loop->now;
    return listen_to(parts, loop->living_fd, EPOLLIN, &loop->living_fd);
}

static struct error *wait_once(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    struct epoll_event ready[16];
    if (!parts->measurement->rings.behind && !parts->tracer->behind)
        live_reads_pace(&parts->measurement->host.reads, loop->now);
    int count =
        epoll_wait(parts->measurement->rings.epoll_fd, ready, ARRAY_SIZE(ready), timeout_ms(loop));
    if (count < 0 && errno != EINTR)
        return error_errno(errno, "cannot wait for samples");
    TRY(measurement_drain(parts->measurement));
    loop->now = clock_ns(CLOCK_MONOTONIC);
    TRY(keep_up(loop));
    if (parts->tracer->behind)
        TRY(tracer_reap(parts->tracer));
    for (int i = 0; i < count; i++) {
        if (ready[i].data.ptr == parts->tracer->target)
            TRY(handle_signals(loop));
        else if (ready[i].data.ptr == parts->control)
            TRY(handle_commands(loop));
        else if (ready[i].data.ptr == &loop->living_fd)
            TRY(await_next_end(loop));
    }
    return handle_timers(loop);
}

/* epoll refuses files and /dev/null, which are always ready: they have said all that they will. */
static struct error *listen_to_control(struct loop *loop)
{
    struct control *control = loop->parts->control;
    struct stat file = {0};
    if (fstat(control->fd, &file) == 0 && S_ISREG(file.st_mode))
        return handle_commands(loop);
    if (S_ISCHR(file.st_mode) && !isatty(control->fd))
        return NULL;
    return listen_to(loop->parts, control->fd, EPOLLIN | EPOLLET, control);
}

static bool is_over(const struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    if (parts->tracer->target->pid
            ? parts->tracer->target->ended
            : parts->measurement->counts.engine->traces && tracer_is_idle(parts->tracer) &&
                  attach_has_ended(parts->options))
        return true;
    return loop->now >= loop->stop_at;
}

static struct error *run(struct loop *loop)
{
    const struct loop_parts *parts = loop->parts;
    TRY(listen_to(parts, parts->tracer->target->signal_fd, EPOLLIN, parts->tracer->target));
    TRY(listen_to_control(loop));
    TRY(await_next_end(loop));
    while (!is_over(loop))
        TRY(wait_once(loop));
    epoll_ctl(parts->measurement->rings.epoll_fd, EPOLL_CTL_DEL, parts->tracer->target->signal_fd,
              NULL);
    return NULL;
}

struct error *loop_run(const struct loop_parts *parts)
{
    const struct record_options *options = parts->options;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t delay = options->delay == DELAY_UNTIL_ENABLED ? 0 : options->delay;
    struct loop loop = {
        .parts = parts,
        .now = now,
        .tick_at = now + TICK,
        .flush_at = now + FLUSH_INTERVAL,
        .prune_at = now + PRUNE_INTERVAL,
        .forget_at = now + FORGET_INTERVAL,
        .rotate_at = options->rotate ? now + delay + options->rotate : NEVER,
        .enable_at = delay ? now + delay : NEVER,
        .expire_at = options->duration ? now + delay + options->duration : NEVER,
        .stop_at = NEVER,
        .forward_at = NEVER,
        .suspend_at = NEVER,
        .living_fd = -1,
    };
    struct error *error = run(&loop);
    close_fd(&loop.living_fd);
    priority_restore(&loop.priority);
    return error;
}

struct error *loop_await_exit_reports(const struct loop_parts *parts)
{
    const uint64_t children_follow_within = 50 * NS_PER_MS;
    struct measurement *measurement = parts->measurement;
    struct target *target = parts->tracer->target;
    size_t missing = SIZE_MAX;
    for (uint64_t progress_at = 0; missing && !output_is_asked_to_stop();) {
        struct epoll_event ready;
        epoll_wait(measurement->rings.epoll_fd, &ready, 1, 1);
        bool ran = target_runs(target);
        target_poll(target);
        TRY(rings_drain(&measurement->rings));
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        size_t before = missing;
        missing = counts_rows_missing(&measurement->counts.counts);
        if (missing != before || ran != target_runs(target))
            progress_at = now;
        if (now > progress_at + (target_runs(target) ? STOP_AFTER : children_follow_within))
            break;
    }
    return NULL;
}

/* Returns whether to go on waiting. */
static bool await_signal(const struct loop_parts *parts, int timeout)
{
    struct target *target = parts->tracer->target;
    struct signalfd_siginfo info;
    poll(&(struct pollfd){.fd = target->signal_fd, .events = POLLIN}, 1, timeout);
    bool signalled = next_signal(parts, &info) && info.ssi_signo != SIGCHLD;
    do
        error_destroy(tracer_reap(parts->tracer));
    while (parts->tracer->behind);
    if (!signalled || !target_runs(target))
        return target_runs(target);
    if (info.ssi_signo == SIGTSTP) {
        suspend(parts);
        return true;
    }
    if (!came_from_keyboard(&info))
        kill(target->pid, (int)info.ssi_signo);
    parts->status->interrupted = target->status = (int)info.ssi_signo; /* as if it had ended it */
    return false;
}

void loop_await_target(const struct loop_parts *parts, const struct error *failure)
{
    enum { SILENT_MS = 500 };
    if (!target_runs(parts->tracer->target) || !await_signal(parts, 0) ||
        (parts->status->expired && !await_signal(parts, SILENT_MS)))
        return;
    if (failure)
        warn_of(parts->queue->observer->warnings, WARNING_STATUS, "%.*s",
                (int)strcspn(failure->message, "\n"), failure->message);
    warn_of(parts->queue->observer->warnings, WARNING_STATUS,
            "recording has stopped; waiting for %s to end", parts->options->command[0]);
    while (await_signal(parts, -1))
        continue;
}
