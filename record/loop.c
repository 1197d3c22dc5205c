/* A session's waiting: for full rings, for signals, and for the next write. */
#include "record/session_private.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#define TICK (250 * NS_PER_MS)
#define FLUSH_INTERVAL (750 * NS_PER_MS)
/* A signal sent to the process group has reached the target too, which then ends within this. */
#define FORWARD_AFTER (200 * NS_PER_MS)
/* Threads report their counts as they exit, so a signalled target gets this long to do so. */
#define STOP_AFTER (2 * NS_PER_S)

struct loop {
    struct session *session;
    uint64_t tick_at, flush_at;
    uint64_t stop_at, forward_at; /* UINT64_MAX until a signal comes */
    int signal;
};

static void give_terminal_back(const struct session *session)
{
    if (session->observer->progress)
        session->observer->progress(session->observer->context, NULL);
}

static void suspend(const struct session *session)
{
    give_terminal_back(session);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

/* Acts on pending signals up to the first that asks for the end, and returns whether one did. */
static bool next_stop_signal(struct session *session, struct signalfd_siginfo *info)
{
    while (read(session->target.signal_fd, info, sizeof(*info)) == sizeof(*info)) {
        if (info->ssi_signo == SIGCHLD)
            target_poll(&session->target);
        else if (info->ssi_signo == SIGTSTP)
            suspend(session);
        else
            return true;
    }
    return false;
}

static bool came_from_keyboard(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;
}

static void handle_signals(struct loop *loop, uint64_t now)
{
    struct signalfd_siginfo info;
    while (next_stop_signal(loop->session, &info)) {
        loop->stop_at = MIN(loop->stop_at, now + STOP_AFTER);
        loop->signal = (int)info.ssi_signo;
        if (!came_from_keyboard(&info))
            loop->forward_at = MIN(loop->forward_at, now + FORWARD_AFTER);
    }
}

static struct error *handle_timers(struct loop *loop, uint64_t now)
{
    struct session *session = loop->session;
    if (now >= loop->forward_at && !session->target.ended) {
        kill(session->target.pid, loop->signal);
        loop->forward_at = UINT64_MAX;
    }
    if (now < loop->tick_at)
        return NULL;
    loop->tick_at = now + TICK;
    session_publish(session);
    if (session->observer->progress)
        session->observer->progress(session->observer->context, session->status);
    if (now < loop->flush_at)
        return NULL;
    loop->flush_at = now + FLUSH_INTERVAL;
    return recording_flush(session);
}

static struct error *run(struct loop *loop)
{
    struct session *session = loop->session;
    int epoll_fd = session->rings.epoll_fd, signal_fd = session->target.signal_fd;
    struct epoll_event ready[16] = {{.events = EPOLLIN, .data.fd = signal_fd}};
    if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, signal_fd, &ready[0]) != 0)
        return error_errno(errno, "cannot wait for signals");

    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    loop->tick_at = now + TICK;
    loop->flush_at = now + FLUSH_INTERVAL;
    while (!session->target.ended && now < loop->stop_at) {
        uint64_t wake_at = MIN(loop->tick_at, MIN(loop->stop_at, loop->forward_at));
        int timeout = wake_at > now ? (int)((wake_at - now) / NS_PER_MS) + 1 : 0;
        int count = epoll_wait(epoll_fd, ready, ARRAY_SIZE(ready), timeout);
        if (count < 0 && errno != EINTR)
            return error_errno(errno, "cannot wait for samples");
        TRY(rings_drain(&session->rings));
        now = clock_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < count; i++) {
            if (ready[i].data.fd == signal_fd)
                handle_signals(loop, now);
        }
        TRY(handle_timers(loop, now));
    }
    return NULL;
}

struct error *session_loop(struct session *session)
{
    struct loop loop = {session, .stop_at = UINT64_MAX, .forward_at = UINT64_MAX};
    struct error *error = run(&loop);
    give_terminal_back(session);
    return error;
}

void session_await_target(struct session *session)
{
    struct target *target = &session->target;
    target_poll(target);
    if (target->pid && !target->ended)
        note(&session->observer->notes, "recording has stopped; waiting for %s to end",
             session->options->command[0]);
    while (target->pid && !target->ended) {
        struct signalfd_siginfo info;
        poll(&(struct pollfd){.fd = target->signal_fd, .events = POLLIN}, 1, -1);
        if (!next_stop_signal(session, &info) || target->ended)
            continue;
        if (!came_from_keyboard(&info))
            kill(target->pid, (int)info.ssi_signo);
        target->status = (int)info.ssi_signo; /* as if that had ended it */
        return;
    }
}
