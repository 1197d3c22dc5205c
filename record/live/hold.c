#include "record/live/hold.h"

#include "record/live/process_memory.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static void close_thread_file(struct thread_file *file)
{
    if (file->tid)
        close_fd(&file->fd);
    file->tid = 0;
}

void holder_deinit(struct holder *holder)
{
    for (size_t i = 0; i < ARRAY_SIZE(holder->stats); i++)
        close_thread_file(&holder->stats[i]);
    close_thread_file(&holder->own_sched);
    close_thread_file(&holder->sched);
    procfs_forget_runs(&holder->own_runs_file);
}

struct task_place hold_place_of(struct holder *holder, uint32_t tid)
{
    struct thread_file *stat = &holder->stats[tid % ARRAY_SIZE(holder->stats)];
    struct task_place place = stat->tid == tid ? procfs_place(stat->fd) : (struct task_place){0};
    if (place.state)
        return place;
    close_thread_file(stat);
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
        hold_place_of(holder, (uint32_t)syscall(SYS_gettid));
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

/* From /proc/TID/sched; zeros if the kernel does not say. */
struct task_history {
    uint64_t last_ran; /* on its CPU's task clock */
    uint64_t migrations;
};

/* The lines are "se.exec_start : MILLISECONDS.NANOSECONDS" and "se.nr_migrations : COUNT". */
static struct task_history history_of(struct thread_file *file, uint32_t tid)
{
    struct task_history history = {0};
    char text[512];
    ssize_t length = file->tid == tid ? pread(file->fd, text, sizeof(text) - 1, 0) : 0;
    if (length <= 0) {
        close_thread_file(file);
        *file = (struct thread_file){
            .tid = tid, .fd = open(procfs_path((pid_t)tid, "sched").text, O_RDONLY | O_CLOEXEC)};
        length = read(file->fd, text, sizeof(text) - 1);
    }
    text[MAX(length, 0)] = '\0';
    char *at = strstr(text, "--\nse.exec_start");
    if (!at || !(at = strchr(at, ':')))
        return history;
    uint64_t milliseconds = strtoull(at + 1, &at, 10);
    if (*at == '.')
        history.last_ran = milliseconds * NS_PER_MS + strtoull(at + 1, NULL, 10);
    if ((at = strstr(at, "se.nr_migrations")) && (at = strchr(at, ':')))
        history.migrations = strtoull(at + 1, NULL, 10);
    return history;
}

/* The latest time at which the thread can have left this CPU, or UINT64_MAX. The reader's own stamp
 * ties the task clock to the samples'. That clock leaves out stolen time, which only makes the
 * answer later. */
static uint64_t left_cpu_by(struct holder *holder, uint32_t tid, struct task_history *history)
{
    clock_ns(CLOCK_THREAD_CPUTIME_ID); /* this renews the stamp */
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t own = history_of(&holder->own_sched, (uint32_t)syscall(SYS_gettid)).last_ran;
    *history = history_of(&holder->sched, tid);
    uint64_t its = history->last_ran;
    return its && its <= own && own - its <= now ? now - (own - its) : UINT64_MAX;
}

/* A stamp from before the sample is from another CPU's clock. */
static bool left_promptly(struct holder *holder, uint32_t tid)
{
    uint64_t left = left_cpu_by(holder, tid, &(struct task_history){0});
    return left >= holder->sampled && left <= holder->leave_by;
}

static struct task_runs own_runs(struct holder *holder)
{
    struct kept_runs *file = &holder->own_runs_file;
    return procfs_kept_runs(file, file->tid ? file->tid : (pid_t)syscall(SYS_gettid));
}

void hold_rest(struct holder *holder)
{
    /* The first measure meets cold caches, and can be three times too long. */
    if (holder->prompt && holder->measures < 4) {
        holder->prompt = MIN(holder->prompt, measure_prompt(holder));
        holder->measures++;
    }
    holder->cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    holder->own_runs = own_runs(holder);
    holder->rested_at = clock_ns(CLOCK_MONOTONIC);
}

/* How long the reader waited for the CPU, if it was this sample that woke it; else UINT64_MAX. */
static uint64_t delay_after_signal(struct holder *holder)
{
    if (!holder->rested_at || holder->sampled <= MAX(holder->rested_at, holder->signalled_since))
        return UINT64_MAX;
    struct task_runs runs = own_runs(holder);
    return runs.turns == holder->own_runs.turns + 1 ? runs.delay - holder->own_runs.delay
                                                    : UINT64_MAX;
}

/* What is still to come when the reader is woken, in sixths of the whole. Its timer wakes it within
 * the tick's own interrupt, which for a sample is a third earlier than the signal. */
enum rest { AFTER_SIGNAL = 2, AFTER_TIMER = 3, AFTER_TIMER_AND_SIGNAL = 4, WHOLE = 6 };

/* A sample's signal is sent by an interrupt that is pending as the sample's own ends (irq_work), so
 * the thread cannot run before it, however long a VM's host makes that take. After it, the thread
 * runs only while the reader waits. An ordinary reader may be waiting for the end of the thread's
 * slice, so it is allowed only the rest of the interrupt: a third of the whole. */
static bool begin(struct holder *holder, uint32_t tid, uint64_t time, bool in_kernel,
                  enum rest rest)
{
    holder->switches = own_switches();
    holder->sampled = time;
    holder->in_kernel = in_kernel;
    holder->delay = delay_after_signal(holder);
    uint64_t rested_cpu_time = holder->cpu_time;
    holder->cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t came = clock_ns(CLOCK_MONOTONIC);
    if (!holder->prompt)
        holder->prompt = measure_prompt(holder);
    holder->leave_by = time + holder->prompt;
    if (holder->delay != UINT64_MAX) {
        came -= holder->cpu_time - rested_cpu_time;
        bool waits_for_kernel = holder->in_kernel || holder->is_real_time;
        holder->woken = came - holder->delay;
        holder->leave_by =
            holder->woken + holder->prompt * (waits_for_kernel ? WHOLE : rest) / WHOLE;
    }
    holder->since = time;
    if (holder->delay < holder->prompt / 3)
        holder->since = MAX(holder->rested_at, holder->signalled_since);
    return came <= holder->leave_by || left_promptly(holder, tid);
}

/* An interrupt runs the timers whose slack had begun at its start, a moment before its sample. */
bool hold_begin(struct holder *holder, const struct record *sample, struct wake wake)
{
    bool by_timer = wake.timer_from && sample->time >= wake.timer_from;
    bool held = begin(holder, sample->tid, sample->time,
                      (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
                      !wake.by_signal ? AFTER_TIMER
                      : by_timer      ? AFTER_TIMER_AND_SIGNAL
                                      : AFTER_SIGNAL);
    if (wake.by_signal || holder->delay == UINT64_MAX)
        return held;
    uint64_t moment = holder->prompt / 3;
    holder->since = MIN(MAX(holder->since, wake.timer_from + moment), sample->time);
    if (sample->time >= wake.timer_from + moment || holder->woken <= sample->time + moment)
        return held;
    holder->delay = UINT64_MAX; /* it was not this sample that woke the reader */
    return false;
}

/* Nothing tells a wait for the kernel from one for the slice's end, so it gets the short limit. */
bool hold_begin_at_wake(struct holder *holder, uint32_t tid)
{
    return begin(holder, tid, holder->rested_at + 1, false, AFTER_TIMER) &&
           holder->delay != UINT64_MAX;
}

/* One that waited for the reader has begun its turn at the rest. If it has slept since, and had no
 * other turn, the sleep came last. */
bool hold_may_be_back(const struct holder *holder, struct task_runs at_rest, struct task_runs now)
{
    uint64_t turns = now.turns - at_rest.turns, waited = now.delay - at_rest.delay;
    bool has_slept =
        holder->rested_at + now.time - at_rest.time + waited + holder->prompt / 3 < holder->woken;
    return turns > 1 || (turns == 1 && !(has_slept && waited > holder->prompt / 10));
}

bool hold_found_back(struct holder *holder, uint32_t tid, bool *moved)
{
    struct task_history history;
    uint64_t left = left_cpu_by(holder, tid, &history);
    *moved = tid != holder->back_tid || history.migrations != holder->back_migrations;
    holder->back_tid = tid;
    holder->back_migrations = history.migrations;
    return left != UINT64_MAX && left + holder->prompt / 6 >= holder->woken;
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
    /* A third task may cut into the check itself. */
    for (int tries = 0; tries < 2; tries++) {
        long switches = own_switches();
        if (switches != holder->switches && !left_promptly(holder, thread->tid))
            return false;
        struct task_place place = hold_place_of(holder, thread->tid);
        if (!place.state || place.cpu != holder->cpu ||
            (place.state != 'R' && !(holder->in_kernel && sleeps_where_sampled(thread))))
            return false;
        if (own_switches() == switches)
            return true;
    }
    return false;
}

uint64_t hold_interrupted_after(const struct holder *holder)
{
    return own_switches() == holder->switches
               ? 0
               : clock_ns(CLOCK_THREAD_CPUTIME_ID) - holder->cpu_time;
}
