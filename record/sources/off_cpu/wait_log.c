#include "record/sources/off_cpu/wait_log.h"

#define LONG_WAIT NS_PER_MS
#define PRICE NS_PER_MS       /* so each allowance is a thousand waits a second ... */
#define CREDIT (4 * NS_PER_S) /* ... and four thousand at once */

enum { MOST_SUMS_WITH_WAKERS = 16, MOST_SUMS = 64 };

static bool afford(struct wait_logger *logger, const struct wait *wait)
{
    uint64_t *spent_until = &logger->spent_until[wait->span >= LONG_WAIT];
    uint64_t now = wait->from + wait->span;
    if (*spent_until > now + CREDIT)
        return false;
    *spent_until = MAX(*spent_until, now) + PRICE;
    return true;
}

static bool add_to_sum(struct wait_log *log, const struct wait *wait)
{
    vec_for_each (sum, &log->sums) {
        if (sum->stack != wait->stack || sum->cause != wait->cause || sum->waker != wait->waker)
            continue;
        sum->count++;
        sum->blocked += wait->blocked;
        sum->delayed += wait->delayed;
        sum->longest_blocked = MAX(sum->longest_blocked, wait->blocked);
        sum->longest_delayed = MAX(sum->longest_delayed, wait->delayed);
        return true;
    }
    return false;
}

struct error *wait_log_flush(struct wait_logger *logger, struct wait_log *log, uint32_t pid,
                             uint32_t tid)
{
    vec_for_each (sum, &log->sums) {
        sum->from = log->from;
        sum->span = log->to - log->from;
        TRY(logger->write(logger->context, pid, tid, sum));
    }
    log->sums.len = 0;
    return NULL;
}

struct error *wait_log_add(struct wait_logger *logger, struct wait_log *log, uint32_t pid,
                           uint32_t tid, struct wait wait, uint64_t window)
{
    wait.count = 1;
    wait.longest_blocked = wait.blocked;
    wait.longest_delayed = wait.delayed;
    bool may_interrupt = !log->sums.len || wait.span >= LONG_WAIT;
    if (wait.span >= window || (may_interrupt && afford(logger, &wait))) {
        TRY(wait_log_flush(logger, log, pid, tid));
        return logger->write(logger->context, pid, tid, &wait);
    }
    if (!log->sums.len)
        log->from = wait.from;
    log->to = wait.from + wait.span;
    bool added = add_to_sum(log, &wait);
    if (!added && log->sums.len >= MOST_SUMS_WITH_WAKERS) {
        wait.waker = NO_WAKER;
        added = add_to_sum(log, &wait);
    }
    if (!added)
        TRY(vec_push(&log->sums, wait));
    bool full = log->to - log->from >= window || log->sums.len >= MOST_SUMS;
    return full ? wait_log_flush(logger, log, pid, tid) : NULL;
}
