#include "record/live/cpu_thread.h"

#include "events/cpus.h"
#include "record/rings/sched_attributes.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#define SHORTEST_SLICE (100 * NS_PER_US)
/* Below the scheduler's default, or waking would no longer preempt. */
#define LONGEST_SLICE (640 * NS_PER_US)

/* Returns false for a thread that has no slices, such as a real-time one. */
static bool ask_for_slices(pid_t tid, uint64_t slice)
{
    struct sched_attributes attributes;
    if (syscall(SYS_sched_getattr, tid, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return false;
    attributes.slice = slice;
    return syscall(SYS_sched_setattr, tid, &attributes, 0) == 0;
}

void ask_for_short_slices(pid_t tid)
{
    ask_for_slices(tid, SHORTEST_SLICE);
}

void cpu_thread_lengthen_slice(struct cpu_thread *thread, uint64_t work_time)
{
    uint64_t slice = MIN(2 * work_time, LONGEST_SLICE);
    thread->work_time = MAX(thread->work_time, slice / 2);
    if (slice > MAX(thread->slice, SHORTEST_SLICE))
        ask_for_slices(0, thread->slice = slice);
}

void cpu_thread_fit_slice(struct cpu_thread *thread, uint64_t work_time)
{
    thread->work_time = MAX(work_time, thread->work_time - thread->work_time / 8);
    uint64_t slice = MAX(thread->work_time + thread->work_time / 2, SHORTEST_SLICE);
    if (slice < thread->slice - thread->slice / 4)
        ask_for_slices(0, thread->slice = slice);
}

void cpu_thread_shorten_slice(struct cpu_thread *thread)
{
    if (thread->slice > SHORTEST_SLICE)
        ask_for_slices(0, thread->slice = MAX(thread->slice / 2, SHORTEST_SLICE));
}

/* With its own short slice, it would be picked again at once. */
void cpu_thread_give_way(const struct cpu_thread *thread)
{
    uint64_t slice = MAX(thread->slice, SHORTEST_SLICE);
    if (!ask_for_slices(0, slice + 3 * SHORTEST_SLICE))
        return;
    sched_yield();
    ask_for_slices(0, slice);
}

static bool ask_for_real_time(pid_t tid)
{
    return sched_setscheduler(tid, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0;
}

/* A thread that began as an ordinary one would keep a debt to the scheduler from its start, and
 * once lowered, would wait a tick for the CPU. */
void cpu_thread_prepare_parent(void)
{
    if (!ask_for_real_time(0))
        ask_for_short_slices(0);
}

static bool make_real_time(struct cpu_thread *thread)
{
    if (!ask_for_real_time(thread->tid))
        return false;
    thread->slack = 0; /* the kernel resets it */
    thread->rank = RANK_REAL_TIME;
    return true;
}

bool cpu_thread_want_timer(struct cpu_thread *thread, bool wanted)
{
    thread->wants_timer = wanted;
    return thread->rank != RANK_REAL_TIME;
}

/* A thread that lowered itself would lose the CPU at once, and get it back only at the scheduler's
 * next tick: up to ten samples later. One that is lowered in its sleep preempts as it wakes. */
void cpu_thread_grant_timer(struct cpu_thread *thread)
{
    if (!thread->wants_timer || thread->rank != RANK_REAL_TIME || !thread->is_favoured ||
        sched_setscheduler(thread->tid, SCHED_OTHER, &(struct sched_param){0}) != 0)
        return;
    ask_for_short_slices(thread->tid);
    thread->rank = RANK_LOWERED;
}

void cpu_thread_regain_rank(struct cpu_thread *thread)
{
    if (thread->rank == RANK_LOWERED && !thread->wants_timer && make_real_time(thread))
        thread->slice = 0;
}

static sigset_t own_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, CPU_THREAD_SIGNAL);
    return signals;
}

static void interrupt_sleep(int signal)
{
}

/* An interrupt runs each clock's timers in the order of their latest times, and stops at the first
 * that is not due. So this sleeps on a clock of its own: on CLOCK_MONOTONIC, the scheduler's tick
 * could stand in its way. Returns false if it cannot. */
static bool sleep_until_interrupt(struct cpu_thread *thread, const sigset_t *signals)
{
    uint64_t slack = thread->wake_by - thread->wake_from;
    if ((slack != thread->slack && prctl(PR_SET_TIMERSLACK, slack) != 0) ||
        (!thread->has_timer &&
         sigaction(CPU_THREAD_SIGNAL, &(struct sigaction){.sa_handler = interrupt_sleep}, NULL)))
        return false;
    thread->slack = slack;
    thread->has_timer = true;
    if (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
        return true;
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
    uint64_t now = clock_ns(CLOCK_MONOTONIC), left = thread->wake_from - now;
    struct timespec time = {.tv_sec = (time_t)(left / NS_PER_S),
                            .tv_nsec = (long)(left % NS_PER_S)};
    if (now < thread->wake_from)
        clock_nanosleep(CLOCK_BOOTTIME, 0, &time, NULL);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    return true;
}

static void await_work(struct cpu_thread *thread)
{
    if (thread->fd < 0) {
        sigset_t signals = own_signal();
        if (!thread->wake_by || !sleep_until_interrupt(thread, &signals))
            sigwaitinfo(&signals, NULL);
        return;
    }
    struct pollfd ready[] = {{.fd = thread->fd, .events = POLLIN},
                             {.fd = thread->signal_fd, .events = POLLIN}};
    /* An event whose tasks have all gone stays ready for ever, with nothing more to read. */
    if (poll(ready, ARRAY_SIZE(ready), -1) > 0 && ready[0].revents & POLLHUP)
        poll(&ready[1], 1, -1);
}

static void *run(void *argument)
{
    struct cpu_thread *thread = argument;
    thread->tid = (pid_t)syscall(SYS_gettid);
    prctl(PR_SET_NAME, thread->name);
    sem_post(&thread->started);
    while (!atomic_load(&thread->stopping)) {
        thread->work(thread->context);
        await_work(thread);
    }
    return NULL;
}

static void create(void *argument)
{
    struct cpu_thread *thread = argument;
    sigset_t all, given;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 * KIB);
    pthread_sigmask(SIG_BLOCK, &all, &given);
    thread->start_errnum = pthread_create(&thread->handle, &attributes, run, thread);
    pthread_sigmask(SIG_SETMASK, &given, NULL);
    pthread_attr_destroy(&attributes);
}

struct error *cpu_thread_start(struct cpu_thread *thread, int cpu, struct errand_thread *parent)
{
    sigset_t signals = own_signal();
    thread->signal_fd = thread->fd < 0 ? -1 : signalfd(-1, &signals, SFD_CLOEXEC);
    atomic_init(&thread->stopping, false);
    sem_init(&thread->started, 0, 0);
    if (thread->fd >= 0 && thread->signal_fd < 0)
        thread->start_errnum = errno;
    else
        errand_thread_run(parent ? parent : &(struct errand_thread){0}, create, thread);
    int errnum = thread->start_errnum;
    if (errnum) {
        close_fd(&thread->signal_fd);
        return error_advise(error_errno(errnum, "cannot start a thread on CPU %d", cpu),
                            "Raise the limits on processes and files (ulimit -u, -n).");
    }
    while (sem_wait(&thread->started) != 0)
        continue;

    cpu_set_t one[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)cpu, sizeof(one), one);
    thread->pinned = sched_setaffinity(thread->tid, sizeof(one), one) == 0;
    /* First, since the scheduler rescales what a thread owes only while it is an ordinary one. */
    thread->is_favoured = setpriority(PRIO_PROCESS, (id_t)thread->tid, PRIO_MIN) == 0;
    if (!make_real_time(thread))
        ask_for_short_slices(thread->tid);
    return NULL;
}

void cpu_thread_stop(struct cpu_thread *thread)
{
    if (!thread->tid)
        return;
    atomic_store(&thread->stopping, true);
    pthread_kill(thread->handle, CPU_THREAD_SIGNAL);
    pthread_join(thread->handle, NULL);
    close_fd(&thread->signal_fd);
    thread->tid = 0;
}
