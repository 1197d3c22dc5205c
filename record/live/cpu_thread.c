#include "record/live/cpu_thread.h"

#include "events/cpus.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

void ask_for_short_slices(pid_t tid)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, tid, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, tid, &attributes, 0);
}

static sigset_t own_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, CPU_THREAD_SIGNAL);
    return signals;
}

static void await_work(const struct cpu_thread *thread)
{
    if (thread->fd < 0) {
        sigset_t signals = own_signal();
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
    sem_post(&thread->started);
    while (!atomic_load(&thread->stopping)) {
        thread->work(thread->context);
        await_work(thread);
    }
    return NULL;
}

static int create(struct cpu_thread *thread)
{
    sigset_t all, given;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 * KIB);
    pthread_sigmask(SIG_BLOCK, &all, &given);
    int errnum = pthread_create(&thread->handle, &attributes, run, thread);
    pthread_sigmask(SIG_SETMASK, &given, NULL);
    pthread_attr_destroy(&attributes);
    return errnum;
}

struct error *cpu_thread_start(struct cpu_thread *thread, int cpu)
{
    sigset_t signals = own_signal();
    thread->signal_fd = thread->fd < 0 ? -1 : signalfd(-1, &signals, SFD_CLOEXEC);
    atomic_init(&thread->stopping, false);
    sem_init(&thread->started, 0, 0);
    int errnum = thread->fd >= 0 && thread->signal_fd < 0 ? errno : create(thread);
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
    if (sched_setscheduler(thread->tid, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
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
