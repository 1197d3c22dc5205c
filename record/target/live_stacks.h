/* Reading what a sample's copy lacks from the running thread. That is right only while the outer
 * frames are still those of the sample, so a timer wakes the recorder just after each sample of a
 * thread that is this deep. Other programs pay nothing, and their samples are taken in batches. */
#pragma once

#include "unwind/walk.h"

struct deep_thread {
    uint32_t tid;
    uint64_t watch_until;
    uint64_t sampled_at, gap; /* its last sample, and the time expected until the next */
    uint64_t top;
    uint64_t outer_hash, outer_since; /* the frames read last, and since when they have stood */
};

/* Times are CLOCK_MONOTONIC. Zeroed, it never reads. */
struct live_stacks {
    struct stack_reader reader;
    VEC(struct deep_thread) threads;
    int timer_fd; /* valid once there is a window */
    uint64_t started_at;
    uint64_t copy_size; /* the most bytes of stack that a sample has */

    /* The sample in hand. */
    uint32_t tid;
    uint64_t sampled_at, read_at;
    int refusal; /* the errno of a read that was not allowed */
};

/* The timer joins the epoll set. It may be called again with another set. */
MUST_CHECK struct error *live_start(struct live_stacks *live, uint64_t copy_size, int epoll_fd);
void live_deinit(struct live_stacks *live);

/* The reader for one sample, or NULL. */
const struct stack_reader *live_begin(struct live_stacks *live, uint32_t tid, uint64_t time);
/* Learns from the sample's stack, and cuts it again if the read came too late. `nearly_deep` says
 * that the stack almost filled the copy. */
MUST_CHECK struct error *live_end(struct live_stacks *live, bool nearly_deep,
                                  struct unwound *stack);

/* When to look at the rings next; UINT64_MAX if no thread is deep. */
uint64_t live_wake_at(struct live_stacks *live, uint64_t now);
/* Sets the timer to that. */
void live_arm(struct live_stacks *live);
