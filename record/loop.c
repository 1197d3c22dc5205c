/* A session's waiting: for full rings, for signals and commands, and for the next write. */
#include "record/session_private.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#define TICK (250 * NS_PER_MS)
#define FLUSH_INTERVAL (500 * NS_PER_MS)
#define TIDY_INTERVAL (1 * NS_PER_S)
/* A signal sent to the process group has reached the target too, which then ends within this. */
#define FORWARD_AFTER (200 * NS_PER_MS)
/* Threads report their counts as they exit, so a signalled target gets this long to do so. */
#define STOP_AFTER (2 * NS_PER_S)
/* After Ctrl-Z, a traced target's handlers need prof until they have stopped their processes. */
#define SUSPEND_CHECK (50 * NS_PER_MS)
#define SUSPEND_WITHIN (2 * NS_PER_S)
#define NEVER UINT64_MAX

struct loop {
    struct session *session;
    uint64_t now;
    uint64_t tick_at, flush_at, tidy_at;
    uint64_t enable_at, expire_at, stop_at, forward_at, suspend_at, rotate_at; /* or NEVER */
    uint64_t suspend_by;
};

void session_give_terminal_back(const struct session *session)
{
    if (session->observer->progress)
        session->observer->progress(session->observer->context, NULL);
}

static void suspend(const struct session *session)
{
    session_give_terminal_back(session);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static bool next_signal(const struct session *session, struct signalfd_siginfo *info)
{
    return read(session->target.signal_fd, info, sizeof(*info)) == sizeof(*info);
}

static bool came_from_keyboard(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;
}

/* Tracees wait for prof at every signal and birth, so it may stop only when they have. */
static void ask_to_suspend(struct loop *loop)
{
    struct session *session = loop->session;
    if (tracer_is_idle(&session->tracer)) {
        suspend(session);
    } else if (record_attaches(session->options)) {
        note(&session->observer->notes, "suspending prof would stall the process; Ctrl-C ends it");
    } else {
        loop->suspend_at = loop->now + SUSPEND_CHECK;
        loop->suspend_by = loop->now + SUSPEND_WITHIN;
    }
}

static void follow_target_into_suspension(struct loop *loop)
{
    struct session *session = loop->session;
    loop->suspend_at = NEVER;
    pid_t pid = session->target.pid;
    if (tracer_is_suspended(&session->tracer, pid) || procfs_status(pid).state == 'T')
        suspend(session);
    else if (loop->now < loop->suspend_by)
        loop->suspend_at = loop->now + SUSPEND_CHECK;
}

static void ask_to_stop(struct loop *loop, const struct signalfd_siginfo *info)
{
    bool has_command = target_runs(&loop->session->target);
    loop->session->status->interrupted = (int)info->ssi_signo;
    loop->stop_at = MIN(loop->stop_at, loop->now + (has_command ? STOP_AFTER : 0));
    if (has_command && !came_from_keyboard(info))
        loop->forward_at = MIN(loop->forward_at, loop->now + FORWARD_AFTER);
}

static struct error *handle_signals(struct loop *loop)
{
    bool reap = false;
    for (struct signalfd_siginfo info; next_signal(loop->session, &info);) {
        if (info.ssi_signo == SIGCHLD)
            reap = true;
        else if (info.ssi_signo == SIGTSTP)
            ask_to_suspend(loop);
        else
            ask_to_stop(loop, &info);
    }
    return reap ? session_reap(loop->session) : NULL;
}

static void handle_commands(struct loop *loop)
{
    struct session *session = loop->session;
    for (enum control_command command; (command = control_next(&session->control));) {
        if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
            loop->enable_at = NEVER;
            session_enable(session, command == CONTROL_ENABLE);
        } else if (command == CONTROL_STOP) {
            loop->enable_at = NEVER;
            loop->expire_at = loop->now;
        } else if (command == CONTROL_UNKNOWN) {
            note(&session->observer->notes,
                 "--control knows enable, disable, ping and stop, not %s", session->control.word);
        }
        control_acknowledge(&session->control);
    }
}

static struct error *tick(struct loop *loop)
{
    struct session *session = loop->session;
    loop->tick_at = loop->now + TICK;
    TRY(hotplug_check(&session->watch, &session->counts, &session->told_of_hotplug));
    if (!session->target.pid && attach_has_ended(session))
        loop->stop_at = loop->now;
    TRY(rotation_collect(session));
    session_publish(session);
    if (session->observer->progress && session_may_tell(session))
        session->observer->progress(session->observer->context, session->status);
    if (loop->now < loop->flush_at)
        return NULL;
    loop->flush_at = loop->now + FLUSH_INTERVAL;
    if (loop->now < loop->tidy_at)
        return recording_flush(session);
    loop->tidy_at = loop->now + TIDY_INTERVAL;
    return tidy_session(session);
}

/* Boundaries keep to their schedule, and those that were missed are left out. */
static struct error *rotate(struct loop *loop)
{
    struct session *session = loop->session;
    if (loop->now >= loop->stop_at || session->target.ended)
        return NULL;
    uint64_t interval = session->options->rotate;
    loop->rotate_at += ((loop->now - loop->rotate_at) / interval + 1) * interval;
    return rotation_rotate(session);
}

/* If prof was kept waiting beyond the delay, that takes nothing from the duration. */
static void end_delay(struct loop *loop)
{
    session_enable(loop->session, true);
    uint64_t late = clock_ns(CLOCK_MONOTONIC) - loop->enable_at;
    if (loop->expire_at != NEVER)
        loop->expire_at += late;
    if (loop->rotate_at != NEVER)
        loop->rotate_at += late;
    loop->enable_at = NEVER;
}

static struct error *handle_timers(struct loop *loop)
{
    struct session *session = loop->session;
    if (loop->now >= loop->enable_at)
        end_delay(loop);
    if (loop->now >= loop->expire_at && !session->target.ended) {
        loop->stop_at = loop->now;
        session->terminated = true;
    }
    if (loop->now >= loop->forward_at && target_runs(&session->target)) {
        kill(session->target.pid, session->status->interrupted);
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
    const uint64_t times[] = {loop->enable_at,  loop->expire_at,  loop->stop_at,
                              loop->forward_at, loop->suspend_at, loop->rotate_at};
    uint64_t wake_at = loop->tick_at;
    for (size_t i = 0; i < ARRAY_SIZE(times); i++)
        wake_at = MIN(wake_at, times[i]);
    if (wake_at <= loop->now || loop->session->tracer.behind || loop->session->rings.behind)
        return 0;
    return (int)((wake_at - loop->now) / NS_PER_MS) + 1;
}

static struct error *wait_once(struct loop *loop)
{
    struct session *session = loop->session;
    struct epoll_event ready[16];
    int count = epoll_wait(session->rings.epoll_fd, ready, ARRAY_SIZE(ready), timeout_ms(loop));
    if (count < 0 && errno != EINTR)
        return error_errno(errno, "cannot wait for samples");
    TRY(rings_drain_awhile(&session->rings));
    pipeline_drained(&session->pipeline);
    loop->now = clock_ns(CLOCK_MONOTONIC);
    if (session->tracer.behind)
        TRY(session_reap(session));
    for (int i = 0; i < count; i++) {
        if (ready[i].data.ptr == &session->target)
            TRY(handle_signals(loop));
        else if (ready[i].data.ptr == &session->control)
            handle_commands(loop);
    }
    return handle_timers(loop);
}

static struct error *listen_to(struct session *session, int fd, uint32_t events, void *owner)
{
    struct epoll_event wanted = {.events = events, .data.ptr = owner};
    if (fd >= 0 && epoll_ctl(session->rings.epoll_fd, EPOLL_CTL_ADD, fd, &wanted) != 0)
        return error_errno(errno, "cannot wait for signals and commands");
    return NULL;
}

static bool is_over(const struct loop *loop)
{
    const struct session *session = loop->session;
    if (session->target.pid ? session->target.ended
                            : session->counts.engine == &trace_engine &&
                                  tracer_is_idle(&session->tracer) && attach_has_ended(session))
        return true;
    return loop->now >= loop->stop_at;
}

static struct error *run(struct loop *loop)
{
    struct session *session = loop->session;
    TRY(listen_to(session, session->target.signal_fd, EPOLLIN, &session->target));
    TRY(listen_to(session, session->control.fd, EPOLLIN | EPOLLET, &session->control));
    while (!is_over(loop))
        TRY(wait_once(loop));
    return NULL;
}

struct error *session_loop(struct session *session)
{
    const struct record_options *options = session->options;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t delay = options->delay == DELAY_UNTIL_ENABLED ? 0 : options->delay;
    struct loop loop = {
        .session = session,
        .now = now,
        .tick_at = now + TICK,
        .flush_at = now + FLUSH_INTERVAL,
        .tidy_at = now + TIDY_INTERVAL,
        .rotate_at = options->rotate ? now + delay + options->rotate : NEVER,
        .enable_at = delay ? now + delay : NEVER,
        .expire_at = options->duration ? now + delay + options->duration : NEVER,
        .stop_at = NEVER,
        .forward_at = NEVER,
        .suspend_at = NEVER,
    };
    return run(&loop);
}

/* Returns whether to go on waiting. */
static bool await_signal(struct session *session, int timeout)
{
    struct target *target = &session->target;
    struct signalfd_siginfo info;
    poll(&(struct pollfd){.fd = target->signal_fd, .events = POLLIN}, 1, timeout);
    bool signalled = next_signal(session, &info) && info.ssi_signo != SIGCHLD;
    do
        error_destroy(session_reap(session));
    while (session->tracer.behind);
    if (!signalled || !target_runs(target))
        return target_runs(target);
    if (info.ssi_signo == SIGTSTP) {
        suspend(session);
        return true;
    }
    if (!came_from_keyboard(&info))
        kill(target->pid, (int)info.ssi_signo);
    session->status->interrupted = target->status = (int)info.ssi_signo; /* as if it had ended it */
    return false;
}

void session_await_target(struct session *session, const struct error *failure)
{
    enum { SILENT_MS = 500 };
    if (!target_runs(&session->target) || !await_signal(session, 0) ||
        (session->terminated && !await_signal(session, SILENT_MS)))
        return;
    if (failure)
        note(&session->observer->notes, "%.*s", (int)strcspn(failure->message, "\n"),
             failure->message);
    note(&session->observer->notes, "recording has stopped; waiting for %s to end",
         session->options->command[0]);
    while (await_signal(session, -1))
        continue;
}
