#include "record/live/kernel_ticks.h"

/* How far a tick may be from where it is foretold. Another timer's interrupt in the early part is
 * taken for it, so that is short. The late part covers a VM's host, and interrupts that are off. */
#define EARLY (70 * NS_PER_US)
#define LATE (250 * NS_PER_US)
/* The time of a wake-up is worked out, and may come out too early by this. */
#define DOUBT (15 * NS_PER_US)

enum { CREDIT = 64, MISS = CREDIT / 2, LEAST_STREAK = 8, MOST_HIDDEN = 4 };

static void learn_lateness(struct kernel_ticks *ticks, uint64_t time)
{
    int64_t *lateness = &ticks->lateness[ticks->gave_way], most = 2 * EARLY;
    int64_t error = (int64_t)(time - ticks->from - EARLY);
    if (ticks->from && llabs(error) < most)
        *lateness = MAX(MIN(*lateness + error / 8, most), -most);
}

bool kernel_ticks_see_sample(struct kernel_ticks *ticks, uint32_t tid, uint64_t time,
                             uint64_t period)
{
    if (tid == ticks->tid && period == ticks->period) {
        learn_lateness(ticks, time);
        /* The thread may as well have slept, and that costs only some timers. */
        if (time > ticks->last + period / 4 * 7)
            ticks->credit = CREDIT;
    }
    ticks->tid = tid;
    ticks->streak++;
    ticks->period = period;
    ticks->last = time;
    ticks->credit -= ticks->credit > 0;
    ticks->due = 0;
    return ticks->credit && period > 3 * EARLY + LATE;
}

void kernel_ticks_await(struct kernel_ticks *ticks, uint64_t cpu_time)
{
    ticks->due = cpu_time + ticks->period;
}

bool kernel_ticks_see_wake(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time, bool runs)
{
    /* A thread that has not had the CPU throughout comes to its tick later. */
    bool is_behind =
        cpu_time + (runs ? 2 * EARLY : 0) < ticks->due + (uint64_t)ticks->lateness[ticks->gave_way];
    bool is_tick = runs && !is_behind && time + DOUBT >= ticks->from && time + DOUBT < ticks->until;
    if (!is_tick) {
        ticks->credit -= MIN(ticks->credit, MISS);
        ticks->due = !ticks->credit ? 0 : is_behind ? ticks->due : ticks->due + ticks->period;
        return false;
    }
    /* A late interrupt does not put off the next. */
    ticks->due = MIN(cpu_time, ticks->due + EARLY / 2) + ticks->period;
    ticks->last = time;
    ticks->credit = CREDIT;
    ticks->streak++;
    return true;
}

bool kernel_ticks_saw_pause(const struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time)
{
    int64_t by_clock = (int64_t)(time - ticks->from - EARLY) + ticks->lateness[ticks->gave_way];
    return by_clock - (int64_t)(cpu_time - ticks->due) > (int64_t)(2 * DOUBT);
}

bool kernel_ticks_need_no_signal(const struct kernel_ticks *ticks)
{
    return ticks->until && ticks->streak >= (uint32_t)LEAST_STREAK << (2 * ticks->hidden);
}

void kernel_ticks_see_other(struct kernel_ticks *ticks)
{
    ticks->hidden += kernel_ticks_need_no_signal(ticks) && ticks->hidden < MOST_HIDDEN;
    ticks->streak = 0;
}

void kernel_ticks_plan(struct kernel_ticks *ticks, uint64_t now, uint64_t cpu_time, bool gave_way)
{
    ticks->from = ticks->until = 0;
    ticks->gave_way = gave_way;
    if (cpu_time + 3 * EARLY > ticks->due || ticks->due - cpu_time > 2 * ticks->period) {
        ticks->due = 0;
        return;
    }
    ticks->from = now + (ticks->due - cpu_time) + (uint64_t)ticks->lateness[gave_way] - EARLY;
    ticks->until = ticks->from + EARLY + LATE;
}
