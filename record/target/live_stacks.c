#include "record/target/live_stacks.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

/* A read this soon after its sample is accepted. A later one only if the frames that it finds have
 * stood STEADINESS times as long as it is late. */
#define PROMPT (1 * NS_PER_MS)
#define STEADINESS 2
#define TOO_LATE (100 * NS_PER_MS)

/* Waking for each sample doubles the recorder's cost, so a thread earns it: each stack that leaves
 * the copy adds to the watch, and one that nearly does keeps it up for a moment. */
#define WATCH_EARNED (200 * NS_PER_MS)
#define WATCH_NEAR (50 * NS_PER_MS)
#define WATCH_AT_MOST (2 * NS_PER_S)
/* A program that is deep from its start is found out before its first batch of samples. */
#define WATCH_START_FOR (50 * NS_PER_MS)
#define WRITING_TIME (20 * NS_PER_US) /* from a sample's time until it is in the ring */
#define SHORTEST_WAIT (40 * NS_PER_US)
#define LONGEST_WAIT (700 * NS_PER_US)

enum { MOST_THREADS = 256 };

static struct deep_thread *find_thread(const struct live_stacks *live, uint32_t tid)
{
    vec_for_each (thread, &live->threads) {
        if (thread->tid == tid)
            return thread;
    }
    return NULL;
}

static size_t read_thread(void *context, uint64_t address, void *bytes, size_t size)
{
    struct live_stacks *live = context;
    if (!live->read_at)
        live->read_at = clock_ns(CLOCK_MONOTONIC);
    if (live->read_at - live->sampled_at > TOO_LATE)
        return 0;
    struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv((pid_t)live->tid, &local, 1, &remote, 1, 0);
    if (got < 0 && (errno == EPERM || errno == ENOSYS))
        live->refusal = errno;
    return got < 0 ? 0 : (size_t)got;
}

struct error *live_start(struct live_stacks *live, uint64_t copy_size, int epoll_fd)
{
    live->copy_size = copy_size;
    if (!live->reader.window) {
        AUTO_CLOSE int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        if (fd < 0)
            return error_errno(errno, "cannot create a timer");
        TRY_ALLOC(live->reader.window = malloc(STACK_WINDOW));
        live->timer_fd = take_fd(&fd);
    }
    struct epoll_event ready = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, live->timer_fd, &ready) != 0 && errno != EEXIST)
        return error_errno(errno, "cannot wait for a timer");
    return NULL;
}

void live_deinit(struct live_stacks *live)
{
    if (live->reader.window)
        close_fd(&live->timer_fd);
    free(TAKE(live->reader.window));
    vec_free(&live->threads);
}

const struct stack_reader *live_begin(struct live_stacks *live, uint32_t tid, uint64_t time)
{
    const struct deep_thread *thread = find_thread(live, tid);
    live->tid = tid;
    live->sampled_at = time;
    live->read_at = 0;
    live->reader =
        (struct stack_reader){read_thread, live, live->reader.window, thread ? thread->top : 0};
    return live->reader.window ? &live->reader : NULL;
}

static void check_promptness(const struct live_stacks *live, struct deep_thread *thread,
                             struct unwound *stack)
{
    uint64_t hash = 0;
    for (size_t i = stack->first_live; i < stack->frames.len; i++)
        hash = hash * 31 + stack->frames.at[i].address;
    if (hash != thread->outer_hash) {
        thread->outer_hash = hash;
        thread->outer_since = live->read_at;
    }
    thread->top = stack->top;
    uint64_t late = live->read_at - live->sampled_at;
    if (late > PROMPT && thread->outer_since + STEADINESS * late > live->sampled_at) {
        stack->frames.len = stack->first_live;
        stack->end = STACK_CUT_COPY;
    }
}

static void extend_watch(struct deep_thread *thread, uint64_t now, bool left_copy)
{
    uint64_t left = thread->watch_until > now ? thread->watch_until - now : 0;
    left = left_copy ? left + WATCH_EARNED : MAX(left, WATCH_NEAR);
    thread->watch_until = now + MIN(left, WATCH_AT_MOST);
}

struct error *live_end(struct live_stacks *live, bool nearly_deep, struct unwound *stack)
{
    bool deep = (stack->left_copy || nearly_deep) && live->reader.window;
    struct deep_thread unwatched = {live->tid}, *thread = find_thread(live, live->tid);
    if (!thread && deep && live->threads.len < MOST_THREADS) {
        TRY(vec_push(&live->threads, unwatched));
        thread = vec_last(&live->threads);
    }
    if (!thread)
        thread = &unwatched;
    if (deep)
        extend_watch(thread, live->sampled_at, stack->left_copy);
    /* A sleep lengthens one gap, so the estimate grows only slowly. */
    uint64_t gap = thread->sampled_at ? live->sampled_at - thread->sampled_at : 0;
    thread->gap = thread->gap ? MIN(gap, thread->gap + thread->gap / 16) : gap;
    thread->sampled_at = live->sampled_at;
    if (stack->first_live)
        check_promptness(live, thread, stack);
    return NULL;
}

uint64_t live_wake_at(struct live_stacks *live, uint64_t now)
{
    if (!live->started_at)
        live->started_at = now;
    uint64_t wake_at = now - live->started_at < WATCH_START_FOR ? now + LONGEST_WAIT : UINT64_MAX;
    for (size_t i = live->threads.len; i-- > 0;) {
        struct deep_thread *thread = &live->threads.at[i];
        if (now > thread->watch_until) {
            *thread = live->threads.at[--live->threads.len];
            continue;
        }
        /* The longer a sample is overdue, the likelier it is that the thread sleeps. */
        uint64_t due = thread->sampled_at + thread->gap + WRITING_TIME;
        uint64_t wait = due > now ? due - now : MIN((now - due) / 2, LONGEST_WAIT);
        wake_at = MIN(wake_at, now + MAX(wait, SHORTEST_WAIT));
    }
    return wake_at;
}

/* From Linux 6.12, a thread that asks for short time slices runs sooner after waking, with no more
 * than its share of the CPU. The target has started by now, and does not inherit this. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void live_arm(struct live_stacks *live)
{
    if (!live->reader.window)
        return;
    if (!live->started_at)
        ask_for_short_slices();
    uint64_t wake_at = live_wake_at(live, clock_ns(CLOCK_MONOTONIC));
    struct itimerspec when = {
        .it_value = {(time_t)(wake_at / NS_PER_S), (long)(wake_at % NS_PER_S)}};
    if (wake_at != UINT64_MAX)
        timerfd_settime(live->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}
