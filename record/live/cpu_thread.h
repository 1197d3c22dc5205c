/* A thread that is pinned to one CPU, and takes that CPU from the target as soon as it is woken.
 *
 * It so finds the target where the kernel's record left it, needs no free CPU, and sends no signal.
 * A privileged user's is a real-time thread. Anybody else's asks for the shortest time slice, with
 * which the scheduler (from Linux 6.12) runs it first for as long as it takes no more than its
 * share. Neither is certain, so its work must check what it relies on. */
#pragma once

#include "base/error.h"
#include "record/rings/errand_thread.h"

#include <signal.h>
#include <stdatomic.h>

/* What a descriptor with O_ASYNC sends. All signals are blocked in the thread. */
enum { CPU_THREAD_SIGNAL = SIGIO };

/* A real-time thread's timers have no slack, so one that wants them is lowered to the highest
 * ordinary priority. Only another thread lowers it, and only itself raises it again. */
enum cpu_thread_rank { RANK_ORDINARY, RANK_REAL_TIME, RANK_LOWERED };

/* Zeroed, it is stopped. It must not move while it runs. */
struct cpu_thread {
    const char *name; /* as ps shows it */
    void (*work)(void *context);
    void *context;
    int fd; /* it works whenever this is readable; or -1, and whenever it gets the signal */

    /* Its work may set these, to be woken also by the first timer interrupt between the two. */
    uint64_t wake_from, wake_by;

    _Atomic enum cpu_thread_rank rank;
    atomic_bool is_favoured; /* it has the highest ordinary priority */
    atomic_bool wants_timer;
    bool has_timer; /* that has worked before */
    uint64_t slack;
    pid_t tid;   /* 0 unless it runs */
    bool pinned; /* prof's cpuset may exclude the CPU */
    pthread_t handle;
    sem_t started;
    uint64_t slice;
    uint64_t work_time; /* the longest of late */
    int start_errnum;
    int signal_fd;
    atomic_bool stopping;
};

/* For a thread that does nothing but start them. They inherit its rank. */
void cpu_thread_prepare_parent(void);
/* Its first four fields are set. `parent`, which may be NULL, is the thread to start it from. */
MUST_CHECK struct error *cpu_thread_start(struct cpu_thread *thread, int cpu,
                                          struct errand_thread *parent);
void cpu_thread_stop(struct cpu_thread *thread);

/* For 0, the calling thread. It gets no more than its share of the CPU. */
void ask_for_short_slices(pid_t tid);
/* For the thread itself, after it lost the CPU within work that took so long. */
void cpu_thread_lengthen_slice(struct cpu_thread *thread, uint64_t work_time);
/* For the thread itself, after work that it has finished in that time. The first is slow, since it
 * meets fresh memory, and must not leave a long slice behind. */
void cpu_thread_fit_slice(struct cpu_thread *thread, uint64_t work_time);
/* For the thread itself, when it has come too late. Waking preempts only a task that has more of
 * its own slice left than this one asks for. */
void cpu_thread_shorten_slice(struct cpu_thread *thread);
/* For the thread itself, before it sets `wake_from` or stops doing so. Returns false if it may not,
 * or not before cpu_thread_grant_timer(). */
bool cpu_thread_want_timer(struct cpu_thread *thread, bool wanted);
/* For another thread, now and then. */
void cpu_thread_grant_timer(struct cpu_thread *thread);
/* For the thread itself, when it has come too late. */
void cpu_thread_regain_rank(struct cpu_thread *thread);
/* For the thread itself: lets the CPU's other tasks run for a moment, while it stays runnable. */
void cpu_thread_give_way(const struct cpu_thread *thread);
