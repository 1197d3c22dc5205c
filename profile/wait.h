/* A thread's time off its CPU, with what ended it. From these, reports know how often and how long
 * threads waited at each place, and can follow who waited for whom.
 *
 *     from           woken           from + span
 *       |-- blocked --|--- delayed ---|
 *
 * A thread that was preempted, or has just been born, is only delayed. Where wake-ups were not
 * recorded, the whole of a sleep is blocked.
 *
 * When a thread switches too often, its waits are summed. The sums of one stretch of its time have
 * the same `from` and `span`, and differ in stack, cause or waker. Otherwise the waits of one
 * thread never overlap, and it ran for all the time between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These end the stack of a wait that was read through /proc, which has no kernel frames. */
#define PIPE_MARKER "[pipe]"
#define TIMEOUT_MARKER "[with timeout]"
/* This ends the stack of a wait for the CPU that prof's own reader had taken. */
#define READ_MARKER "[read by prof]"

/* What let the thread go on. Recordings store these numbers, so a new one goes at the end. */
enum wake_cause {
    WAKE_UNKNOWN,
    WAKE_BY_THREAD,    /* the waker, unless it is NO_WAKER */
    WAKE_BY_INTERRUPT, /* a timer or a device */
    WAKE_BY_SOFTIRQ,   /* likewise, on the waker's stack, which may show that it caused it */
    WAKE_BY_OUTSIDER,  /* no recorded thread: another one, or an interrupt that hit another */
    WAKE_BY_BIRTH,     /* the waker started the thread */
    WAKE_NOT_NEEDED,   /* it was preempted; by the waker, if any, which it had just woken */
    WAKE_NOT_YET,      /* it was still blocked when the recording ended */
    /* These two are not waits, but times of which nothing is known. */
    WAKE_LOST,
    WAKE_PAUSED,
    /* As WAKE_BY_THREAD and WAKE_BY_SOFTIRQ, where the waker then kept the CPU until it blocked. */
    WAKE_BY_BUSY_THREAD,
    WAKE_BY_BUSY_SOFTIRQ,
    WAKE_CAUSES,
    WAKE_UNDER_WAY = 15 /* only in files: see format/open_waits.h */
};

#define MAX_WAIT_SPAN (UINT64_C(1) << 56) /* two years */

struct wait {
    uint64_t from, span;
    uint64_t blocked, delayed;
    uint64_t longest_blocked, longest_delayed;
    uint32_t task, stack, waker;
    uint32_t count;
    enum wake_cause cause;
};

static inline bool wait_is_single(const struct wait *wait)
{
    return wait->count == 1 && wait->span == wait->blocked + wait->delayed;
}

/* Its delay was the waker's running: it got the CPU when that blocked. */
static inline bool wait_is_behind_waker(const struct wait *wait)
{
    return wait->waker && (wait->cause == WAKE_NOT_NEEDED || wait->cause == WAKE_BY_BUSY_THREAD ||
                           wait->cause == WAKE_BY_BUSY_SOFTIRQ);
}

static inline bool wait_is_hole(const struct wait *wait)
{
    return wait->cause == WAKE_LOST || wait->cause == WAKE_PAUSED;
}
