/* What one thread has spent in each state within a stretch of time, and at which stacks it waited.
 */
#pragma once

#include "base/vec.h"

enum thread_state { STATE_RUNNING, STATE_BLOCKED, STATE_PREEMPTED, THREAD_STATES };

/* A thread's waits at one stack, within one window. */
struct off_cpu_sum {
    uint32_t stack;
    enum thread_state state;
    uint64_t from, length;
};

struct state_window {
    uint64_t from, to;
    bool incomplete;
    uint64_t spent[THREAD_STATES];
    VEC(struct off_cpu_sum) waits;
};

static inline struct off_cpu_sum *state_window_find(const struct state_window *window,
                                                    uint32_t stack, enum thread_state state)
{
    vec_for_each (sum, &window->waits) {
        if (sum->stack == stack && sum->state == state)
            return sum;
    }
    return NULL;
}

static inline struct error *state_window_add_wait(struct state_window *window,
                                                  struct off_cpu_sum wait)
{
    struct off_cpu_sum *sum = state_window_find(window, wait.stack, wait.state);
    if (sum)
        sum->length += wait.length;
    return sum ? NULL : vec_push(&window->waits, wait);
}
