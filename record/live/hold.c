#include "record/live/hold.h"

#include "base/procfs.h"
#include "record/live/process_memory.h"

#include <sys/resource.h>
#include <sys/syscall.h>

void holder_deinit(struct holder *holder)
{
    for (size_t i = 0; i < ARRAY_SIZE(holder->stats); i++) {
        if (holder->stats[i].tid)
            close_fd(&holder->stats[i].fd);
    }
}

static struct task_place place_of(struct holder *holder, uint32_t tid)
{
    __typeof__(holder->stats[0]) *stat = &holder->stats[tid % ARRAY_SIZE(holder->stats)];
    struct task_place place = stat->tid == tid ? procfs_place(stat->fd) : (struct task_place){0};
    if (place.state)
        return place;
    if (stat->tid)
        close_fd(&stat->fd);
    stat->tid = tid;
    stat->fd = procfs_open_place((pid_t)tid);
    return procfs_place(stat->fd);
}

/* On a VM, a reader that preempts at once comes 17 to 50 µs after the sample, and reading a task's
 * place takes 5 µs. That time scales the limit for slower machines, whatever the scheduler does. */
static uint64_t measure_prompt(struct holder *holder)
{
    enum { TRIES = 3, TIMES_AS_LONG = 20 };
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        place_of(holder, (uint32_t)syscall(SYS_gettid));
        least = MIN(least, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
    }
    return MAX(least * TIMES_AS_LONG, 80 * NS_PER_US);
}

static long own_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

bool hold_begin(struct holder *holder, const struct record *sample)
{
    holder->switches = own_switches();
    holder->in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint64_t late = clock_ns(CLOCK_MONOTONIC) - sample->time;
    if (!holder->prompt)
        holder->prompt = measure_prompt(holder);
    return late <= holder->prompt;
}

/* A system call may write its results to any frame but that of its own stub. */
static bool stack_is_unchanged(const struct holder *holder, const struct held_thread *thread)
{
    uint8_t live[256];
    size_t size = MIN(thread->copy.size, holder->in_kernel ? sizeof(uint64_t) : sizeof(live));
    struct memory_reader memory = process_memory(thread->tid);
    return !size || (memory_read(&memory, thread->copy.start, live, size) &&
                     memcmp(live, thread->copy.at, size) == 0);
}

static bool sleeps_where_sampled(const struct held_thread *thread)
{
    uint64_t sp, ip;
    return procfs_sleeping_at((pid_t)thread->tid, &sp, &ip) &&
           sp == thread->registers.at[host_arch.sp] && ip == thread->registers.at[host_arch.ip];
}

bool hold_end(struct holder *holder, const struct held_thread *thread)
{
    if (!stack_is_unchanged(holder, thread))
        return false;
    struct task_place place = place_of(holder, thread->tid);
    return place.state && place.cpu == holder->cpu &&
           (place.state == 'R' || (holder->in_kernel && sleeps_where_sampled(thread))) &&
           own_switches() == holder->switches;
}
