#include "record/live/live_reads.h"

#include "record/live/cpu_thread.h"

/* After the start, and after a stack was cut for want of a read. */
#define EAGER_FOR (50 * NS_PER_MS)

enum {
    DISARM_AFTER = 32, /* samples; more than a few time slices have */
    FEW_CPUS = 4,
    TRIAL = 3, /* samples */
};

/* The readers inherit this. Without it, each step of their start waits out a busy CPU's slice. */
void live_reads_prepare(struct live_reads *live)
{
    if (live->starter.started)
        return;
    live->starter.prepare = cpu_thread_prepare_parent;
    errand_thread_start(&live->starter); /* without it, they only start more slowly */
}

/* A small machine soon has no free CPU, and an ordinary user's readers then take several ticks of
 * the scheduler to start. The main thread may be as late with its first look at the samples, so the
 * readers are armed until then. A failure is met again on need. */
static void start_ahead(struct live_reads *live)
{
    vec_for_each (number, live->online) {
        struct live_cpu *cpu = &live->cpus.at[*number];
        error_destroy(sample_reader_create(live->rings, &live->needs, &live->handovers, *number,
                                           &live->starter, &cpu->reader));
        cpu->tried = cpu->reader;
        if (cpu->reader) {
            cpu->trial_left = TRIAL;
            sample_reader_guess(cpu->reader, true);
            sample_reader_arm(cpu->reader, true);
        }
    }
}

struct error *live_reads_open(struct live_reads *live, struct rings *rings, const int_vec *online,
                              struct warnings *warnings)
{
    vec_for_each (cpu, online)
        TRY(vec_extend(&live->cpus, (size_t)*cpu + 1, 0));
    TRY(vec_extend(&live->handovers, live->cpus.len, 0));
    live->rings = rings;
    live->online = online;
    live->warnings = warnings;
    if (online->len <= FEW_CPUS && geteuid() != 0)
        start_ahead(live);
    return NULL;
}

void live_reads_close(struct live_reads *live)
{
    vec_for_each (cpu, &live->cpus)
        sample_reader_destroy(cpu->reader);
    vec_free(&live->cpus);
    vec_free(&live->handovers);
    live->rings = NULL;
    if (live->eager_until) /* it has been used, and is not opened again */
        errand_thread_dismiss(&live->starter);
}

void live_reads_deinit(struct live_reads *live)
{
    live_reads_close(live);
    live_needs_deinit(&live->needs);
    errand_thread_stop(&live->starter);
}

struct error *live_reads_see(struct live_reads *live, const struct record *sample,
                             const struct unwound *stack)
{
    if (stack->reads_late)
        live->prompt_until = sample->time + NS_PER_S;
    if (stack->missed_code)
        live->hurried_until = sample->time + NS_PER_S / 4;
    if (sample->cpu < live->cpus.len && live->cpus.at[sample->cpu].trial_left)
        live->cpus.at[sample->cpu].trial_left--;
    if (!live->rings || (!stack->beyond_copy.high && !live_needs_any(&live->needs)))
        return NULL;
    bool was_needed = live_needs_include(&live->needs, sample->pid, sample->tid);
    TRY(live_needs_learn(&live->needs, sample->tid, sample->time, stack));
    bool needed = live_needs_include(&live->needs, sample->pid, sample->tid);
    if (needed && stack->end == STACK_CUT_COPY && (sample->sample.snapshot || !was_needed))
        live->eager_until =
            MAX(live->eager_until, sample->time + MIN(live->needs.earning, EAGER_FOR));
    if (sample->cpu < live->cpus.len) {
        uint32_t *unneeded = &live->cpus.at[sample->cpu].unneeded;
        *unneeded = needed ? 0 : MIN(*unneeded + 1, DISARM_AFTER);
    }
    return NULL;
}

struct error *live_reads_catch_up(struct live_reads *live, uint64_t time)
{
    if (!live->needs.processes.len)
        return NULL;
    vec_for_each (cpu, &live->cpus) {
        if (cpu->reader)
            TRY(sample_reader_catch_up(cpu->reader, time));
    }
    return NULL;
}

static struct error *warn_of_refusal(const struct live_reads *live, const struct live_cpu *cpu)
{
    int errnum = sample_reader_refusal(cpu->reader);
    if (!errnum || warnings_have(live->warnings, WARNING_LIVE_READ_REFUSED))
        return NULL;
    return warnings_add(live->warnings, WARNING_LIVE_READ_REFUSED,
                        "stacks deeper than the copy are cut, since prof may not read the "
                        "target's memory (%s); start the target from prof, or run as root",
                        strerror(errnum));
}

static struct error *start_reader(struct live_reads *live, int number)
{
    struct live_cpu *cpu = &live->cpus.at[number];
    cpu->tried = true;
    struct error *error = sample_reader_create(live->rings, &live->needs, &live->handovers, number,
                                               &live->starter, &cpu->reader);
    if (!error || error->code == ERROR_NO_MEMORY)
        return error;
    warn_of(live->warnings, WARNING_LIVE_READ_REFUSED, "deep stacks are cut: %.*s",
            (int)strcspn(error->message, "\n"), error->message);
    error_destroy(error);
    return NULL;
}

struct error *live_reads_update(struct live_reads *live)
{
    if (!live->rings)
        return NULL;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!live->eager_until) {
        live->eager_until = now + EAGER_FOR;
        ask_for_short_slices(0); /* the target has started by now, and does not inherit this */
    }
    TRY(live_needs_expire(&live->needs, now));
    bool any = live_needs_any(&live->needs);
    live->partly_armed = false;
    vec_for_each (number, live->online) {
        struct live_cpu *cpu = &live->cpus.at[*number];
        if (any && !cpu->tried)
            TRY(start_reader(live, *number));
        if (!cpu->reader)
            continue;
        TRY(sample_reader_catch_up(cpu->reader, UINT64_MAX));
        cpu->unneeded = any ? cpu->unneeded : 0;
        cpu->trial_left = now < live->eager_until ? cpu->trial_left : 0;
        sample_reader_guess(cpu->reader, cpu->trial_left);
        sample_reader_arm(cpu->reader, cpu->trial_left || (any && cpu->unneeded < DISARM_AFTER));
        live->partly_armed |= cpu->unneeded == DISARM_AFTER;
        TRY(warn_of_refusal(live, cpu));
    }
    return NULL;
}

/* An interpreter's frames are read from a waiting thread when its wait is drained. */
static bool reads_waits(const struct live_reads *live)
{
    if (!live->needs.processes.len)
        return false;
    vec_for_each (ring, &live->rings->all) {
        if ((*ring)->loss_kind == LOSS_SWITCHES)
            return true;
    }
    return false;
}

/* A thread that needs reads may move to a CPU that is not armed. */
uint64_t live_reads_wake_at(const struct live_reads *live, uint64_t now)
{
    if (!live->rings)
        return UINT64_MAX;
    return now < live->eager_until || reads_waits(live) ? now + NS_PER_MS / 2
           : now < live->hurried_until                  ? now + NS_PER_MS
           : live->partly_armed                         ? now + 2 * NS_PER_MS
           : now < live->prompt_until                   ? now + 4 * NS_PER_MS
                                                        : UINT64_MAX;
}

/* The scheduler lets a thread preempt only if it has had no more than its share. One that is woken
 * again right after its work has had more, and on a busy CPU then waits for a tick, in which deep
 * stacks are cut. So while it looks out for needs, it first stays away for as long as it worked. */
void live_reads_pace(struct live_reads *live, uint64_t now)
{
    if (!live->rings || now >= live->eager_until)
        return;
    uint64_t cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t pause = MIN(cpu_time - live->paced_cpu_time, NS_PER_MS);
    live->paced_cpu_time = cpu_time;
    nanosleep(&(struct timespec){.tv_nsec = (long)pause}, NULL);
}
