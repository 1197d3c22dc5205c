/* Decides which waits are written one by one, so that the file does not grow with the switches.
 *
 * All threads share an allowance of single waits each second, one for short waits and one for long
 * ones, so that a busy pair cannot crowd out a contended lock. A thread that is refused sums its
 * waits by stack, cause and waker until its window ends. Totals, counts and the longest stay exact;
 * only the order within a window is given up. */
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

/* One thread's open sums. Zeroed, it has none. */
struct wait_log {
    VEC(struct wait) sums;
    uint64_t from, to;
};

struct wait_logger {
    struct error *(*write)(void *context, uint32_t pid, uint32_t tid, const struct wait *wait);
    void *context;
    uint64_t spent_until[2]; /* the allowances for short and for long waits are used up to then */
};

/* Takes one whole wait. A sum covers about `window`, and no wait that long is summed. */
MUST_CHECK struct error *wait_log_add(struct wait_logger *logger, struct wait_log *log,
                                      uint32_t pid, uint32_t tid, struct wait wait,
                                      uint64_t window);
MUST_CHECK struct error *wait_log_flush(struct wait_logger *logger, struct wait_log *log,
                                        uint32_t pid, uint32_t tid);
