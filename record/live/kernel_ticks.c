#include "record/live/kernel_ticks.h"

/* How far a tick may be from where it is foretold. Another timer's interrupt in the early part is
 * taken for it, so that is short. The late part covers a VM's host, and interrupts that are off. */
#define EARLY ((int64_t)(70 * NS_PER_US))
#define LATE ((int64_t)(250 * NS_PER_US))
#define SLACK (50 * NS_PER_MS) /* the longest sleep that a thread is followed through */
#define BRIEF (30 * NS_PER_US) /* the reader's way to sleep; less than any sleep of the thread */

enum { CREDIT = 64, MISS = CREDIT / 8, LEAST_STREAK = 8, MOST_HIDDEN = 4 };

enum {
    LONG_CALL = 3,     /* periods without a sample */
    MOST_PERIODS = 16, /* that one read stands for */
    FEW_TURNS = 2,     /* a tick after so few teaches the lateness, any other the drift */
};

/* What the timer gains and costs, in signals saved. Wake-ups for nothing use up the reader's share
 * of the CPU, and it then comes late for samples. */
enum {
    TICK_WORTH = 128,
    MISS_COST = 4,
    LATE_COST = 64,
    MOST_LOSS = 128,
    LEAST_REST = 64,
    MOST_REST = 1024
};

static void add_worth(struct kernel_ticks *ticks, int worth)
{
    int most = (ticks->samples_kernel ? 2 : 8) * MOST_LOSS;
    ticks->worth = MIN(ticks->worth + worth, most);
    if (ticks->worth == most)
        ticks->last_rest = 0;
    if (ticks->worth < -MOST_LOSS) {
        ticks->worth = 0;
        ticks->rest = ticks->last_rest = MIN(MAX(4 * ticks->last_rest, LEAST_REST), MOST_REST);
    }
}

static void learn_lateness(struct kernel_ticks *ticks, uint64_t time)
{
    int64_t *lateness = &ticks->lateness[ticks->gave_way], most = 2 * EARLY;
    int64_t error = (int64_t)(time - ticks->foretold);
    if (ticks->until && ticks->turns <= FEW_TURNS && llabs(error) < most)
        *lateness = MAX(MIN(*lateness + error / 8, most), -most);
}

static bool has_cpu_to_itself(const struct kernel_ticks *ticks)
{
    return ticks->streak >= (uint32_t)LEAST_STREAK << (2 * ticks->hidden);
}

static void see_tick(struct kernel_ticks *ticks, uint64_t time)
{
    ticks->last = time;
    ticks->streak++;
    ticks->paused = false;
}

bool kernel_ticks_see_sample(struct kernel_ticks *ticks, uint32_t tid, uint64_t time,
                             uint64_t period, bool late)
{
    /* After a host's stall, the clock is ahead of the CPU time. A sleep looks the same, and must
     * not bring the signal back where some ticks are dropped. */
    ticks->is_unsure =
        llabs((int64_t)(time - ticks->foretold)) > EARLY && ticks->credit <= 2 * MISS;
    bool after_gap = time > ticks->last + period / 4 * 7;
    /* Where no tick is dropped, a gap is a sleep, a stall or a sample that woke nobody. */
    if (ticks->until)
        add_worth(ticks, late || (after_gap && ticks->samples_kernel) ? -LATE_COST : 1);
    ticks->rest -= ticks->rest > 0;
    /* Between bursts, an exec may turn the steady sampler on. Its ticks do not foretell theirs. */
    if (period <= 3 * EARLY + LATE)
        ticks->rest = MAX(ticks->rest, CREDIT);
    if (tid == ticks->tid && period == ticks->period) {
        learn_lateness(ticks, time);
        /* The thread may as well have slept, and that costs only some timers. */
        if (after_gap && !ticks->samples_kernel)
            ticks->credit = CREDIT;
    }
    see_tick(ticks, time);
    if (tid != ticks->tid)
        ticks->other_left = 0;
    ticks->tid = tid;
    ticks->period = period;
    ticks->credit -= ticks->credit > 0;
    if (has_cpu_to_itself(ticks))
        ticks->credit = MAX(ticks->credit, 2 * MISS);
    return ticks->credit && !ticks->rest;
}

/* The thread's CPU time includes the part of each switch in which its clock is stopped. */
static void learn_drift(struct kernel_ticks *ticks, uint64_t cpu_time)
{
    const int64_t period = (int64_t)ticks->period, most = EARLY / 4;
    int64_t error = (int64_t)(cpu_time - ticks->was_due) - ticks->lateness[ticks->gave_way];
    if (llabs(error + period) < LATE) /* it was given up as too close */
        error += period;
    if (ticks->was_due && ticks->turns > FEW_TURNS && llabs(error) < LATE)
        ticks->drift = MAX(MIN(ticks->drift + error / (ticks->turns - 1) / 2, most), 0);
}

void kernel_ticks_see_turns(struct kernel_ticks *ticks, uint64_t turns)
{
    enum { MOST_TURNS = 100 }; /* more are another thread's */
    if (!turns || turns > MOST_TURNS)
        return;
    /* The first is the one after the reader's, which `lateness` covers. */
    uint64_t shift = (turns - !ticks->turns) * (uint64_t)ticks->drift;
    ticks->turns += (uint32_t)turns;
    ticks->due += ticks->due ? shift : 0;
    ticks->was_due += ticks->was_due ? shift : 0;
}

void kernel_ticks_await(struct kernel_ticks *ticks, uint64_t cpu_time)
{
    learn_drift(ticks, cpu_time);
    ticks->turns = 0;
    /* A late interrupt does not put off the next. */
    bool was_late = cpu_time - (ticks->was_due + EARLY / 2) < ticks->period / 2;
    ticks->sampled = ticks->read_until = cpu_time;
    ticks->is_out_of_step = false;
    ticks->due = (was_late ? ticks->was_due + EARLY / 2 : cpu_time) + ticks->period;
}

void kernel_ticks_lose_phase(struct kernel_ticks *ticks, uint64_t period)
{
    ticks->period = period ? period : ticks->period;
    ticks->other_left = 0;
    ticks->is_out_of_step = true;
    ticks->due = !ticks->samples_kernel && period; /* kernel_ticks_plan() will guess */
}

void kernel_ticks_adopt(struct kernel_ticks *ticks, uint32_t tid, uint64_t period,
                        uint64_t cpu_time)
{
    if (ticks->rest || !period)
        return;
    /* One that has not been away is still in its call. */
    if (tid != ticks->tid || cpu_time > ticks->read_until + LONG_CALL * period)
        ticks->sampled = ticks->read_until = cpu_time;
    ticks->tid = tid;
    ticks->credit = MAX(ticks->credit, CREDIT / 2);
    ticks->streak = 0;
    kernel_ticks_lose_phase(ticks, period);
}

static int64_t overdue_by(const struct kernel_ticks *ticks, uint64_t cpu_time)
{
    return (int64_t)(cpu_time - ticks->due) - ticks->lateness[ticks->gave_way];
}

static void look_for_pause(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time)
{
    if ((int64_t)(time - ticks->foretold) - overdue_by(ticks, cpu_time) > (int64_t)BRIEF) {
        ticks->paused = true;
        ticks->paused_at = time;
    }
}

bool kernel_ticks_is_in_long_call(const struct kernel_ticks *ticks, uint64_t cpu_time)
{
    return !ticks->samples_kernel && cpu_time >= ticks->sampled + LONG_CALL * ticks->period;
}

static uint64_t periods_unread(const struct kernel_ticks *ticks, uint64_t cpu_time)
{
    uint64_t rounded = cpu_time + ticks->period / 2;
    return (rounded - MIN(ticks->read_until, rounded)) / ticks->period;
}

void kernel_ticks_see_switch(struct kernel_ticks *ticks, uint64_t cpu_time)
{
    ticks->read_until = MAX(ticks->read_until, cpu_time - MIN(cpu_time, ticks->period));
}

bool kernel_ticks_is_due(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time)
{
    look_for_pause(ticks, time, cpu_time);
    int64_t late = ticks->paused ? 2 * EARLY : LATE, overdue = overdue_by(ticks, cpu_time);
    const bool has_missed = overdue >= late;
    if (has_missed)
        ticks->due += ((uint64_t)(overdue - late) / ticks->period + 1) * ticks->period;
    bool is_due = !ticks->is_out_of_step &&
                  overdue_by(ticks, cpu_time) > (ticks->paused ? -EARLY / 2 : -2 * EARLY);
    if (!is_due && (ticks->is_out_of_step || has_missed) &&
        kernel_ticks_is_in_long_call(ticks, cpu_time) && periods_unread(ticks, cpu_time)) {
        /* This is most likely a tick, so it gives the phase; but the signal stays on. */
        ticks->due = cpu_time + EARLY / 2;
        ticks->is_out_of_step = false;
        is_due = true;
    }
    return is_due && time + BRIEF < ticks->until;
}

bool kernel_ticks_is_punctual(const struct kernel_ticks *ticks, uint64_t cpu_time)
{
    return overdue_by(ticks, cpu_time) < EARLY / 2;
}

/* A thread that works between short sleeps wakes the reader with each of their timers. It takes
 * the more of those to reach its tick the faster the CPU is, and none says that the tick is lost.
 */
static bool is_on_its_way(const struct kernel_ticks *ticks, uint64_t cpu_time)
{
    return !ticks->samples_kernel && ticks->paused && !ticks->is_out_of_step &&
           cpu_time > ticks->planned;
}

void kernel_ticks_see_wake(struct kernel_ticks *ticks, uint64_t time, uint64_t cpu_time,
                           bool is_tick)
{
    int64_t overdue = overdue_by(ticks, cpu_time);
    ticks->is_unsure = is_tick
                           ? overdue < -EARLY / 4
                           : overdue > -2 * EARLY || kernel_ticks_is_in_long_call(ticks, cpu_time);
    if (!is_tick) {
        const int part = is_on_its_way(ticks, cpu_time) ? 4 : 1;
        ticks->credit -= MIN(ticks->credit, (uint32_t)(MISS / part));
        add_worth(ticks, -MISS_COST / part);
        if (!ticks->credit || time + BRIEF >= ticks->until)
            ticks->due = 0;
        return;
    }
    /* As for a sample; but each switch has shifted the two clocks. */
    ticks->due = (ticks->paused ? cpu_time : MIN(cpu_time, ticks->due + EARLY / 2)) + ticks->period;
    ticks->credit = CREDIT;
    ticks->turns = 0;
    add_worth(ticks, TICK_WORTH);
    see_tick(ticks, time);
}

uint64_t kernel_ticks_see_read(struct kernel_ticks *ticks, uint64_t cpu_time)
{
    const bool follows_read = ticks->read_until != ticks->sampled;
    uint64_t periods = MAX(periods_unread(ticks, cpu_time), 1);
    ticks->read_until += periods * ticks->period;
    return follows_read && kernel_ticks_is_in_long_call(ticks, cpu_time)
               ? (MIN(periods, MOST_PERIODS) - 1) * ticks->period
               : 0;
}

void kernel_ticks_see_unknown_wake(struct kernel_ticks *ticks)
{
    ticks->credit -= MIN(ticks->credit, MISS);
    ticks->is_unsure = true;
    if (!ticks->credit || ticks->samples_kernel)
        ticks->due = 0;
}

/* The scheduler's tick would wake the reader, find two tasks on the CPU, and have an idle one fetch
 * the thread: which then happens during the read. Its ticks are at whole multiples of their period.
 */
static void keep_clear_of_scheduler(struct kernel_ticks *ticks)
{
    const uint64_t interrupt = 25 * NS_PER_US, period = ticks->scheduler_period;
    /* A dropped tick sends no signal, so the slack must still begin before it. */
    const uint64_t lead = ticks->samples_kernel ? 0 : interrupt + 10 * NS_PER_US;
    uint64_t by = ticks->foretold - lead;
    uint64_t clear = period ? by / period * period + interrupt : 0;
    if (clear > ticks->from) {
        ticks->from = clear;
        ticks->is_unsure = true;
    }
}

void kernel_ticks_plan(struct kernel_ticks *ticks, uint64_t now, uint64_t cpu_time, bool gave_way)
{
    ticks->from = ticks->until = 0;
    ticks->gave_way = gave_way;
    ticks->planned = cpu_time;
    if (ticks->due && cpu_time >= ticks->due) /* too close to meet */
        ticks->due += ticks->period;
    ticks->is_out_of_step |= cpu_time >= ticks->due && !ticks->samples_kernel;
    if (ticks->due && ticks->is_out_of_step) { /* no read is of use until it is in a long call */
        uint64_t useful =
            MAX(ticks->sampled + LONG_CALL * ticks->period, ticks->read_until + ticks->period / 2);
        ticks->due = MAX(useful, cpu_time) + EARLY;
    } else if (cpu_time >= ticks->due || ticks->due - cpu_time > 2 * ticks->period) {
        ticks->due = 0;
        return;
    }
    ticks->foretold = now + (ticks->due - cpu_time) + (uint64_t)ticks->lateness[gave_way];
    ticks->from = MAX(ticks->foretold - EARLY, now + BRIEF);
    keep_clear_of_scheduler(ticks);
    ticks->until = ticks->from + SLACK;
}

/* A turn just before a tick makes the reader late for it. But turns that come in a pause all meet
 * the thread at one place, which would get too few samples if they kept clear of the ticks. */
void kernel_ticks_plan_turn(struct kernel_ticks *ticks, uint64_t now, uint64_t length,
                            double random)
{
    const uint64_t period = ticks->period;
    bool pauses = now < ticks->paused_at + SLACK;
    if (!ticks->turn_at)
        ticks->turn_at =
            now + (uint64_t)((0.5 + random) * (double)MAX(length, pauses ? 3 * period : 0));
    if (!pauses && ticks->turn_at - (ticks->foretold - period / 5) < period / 5 * 2)
        ticks->turn_at = ticks->foretold + period / 5 + (uint64_t)(random * (double)period / 2);
}

void kernel_ticks_see_turn(struct kernel_ticks *ticks, uint64_t now, uint64_t cpu_time,
                           uint64_t next_period)
{
    const uint64_t period = ticks->period, due = ticks->due;
    if (ticks->until > now)
        look_for_pause(ticks, now, cpu_time);
    if (ticks->other_left && next_period) {
        ticks->due = cpu_time + ticks->other_left;
        ticks->period = next_period;
    } else {
        kernel_ticks_lose_phase(ticks, next_period);
    }
    ticks->other_left = due > cpu_time ? due - cpu_time : period - (cpu_time - due) % period;
    ticks->turn_at = 0;
}

bool kernel_ticks_need_no_signal(const struct kernel_ticks *ticks)
{
    return ticks->until && !ticks->is_unsure && !ticks->is_out_of_step && has_cpu_to_itself(ticks);
}

void kernel_ticks_see_other(struct kernel_ticks *ticks, uint64_t time)
{
    if (kernel_ticks_need_no_signal(ticks) && time < ticks->from)
        ticks->hidden = MIN(ticks->hidden + 1, MOST_HIDDEN);
    ticks->streak = 0;
}
