/* Which threads need live reads, and what to read. The recorder's main thread writes this table,
 * and the readers on each CPU look into it. Times are the records'. */
#pragma once

#include "base/index.h"
#include "record/live/stack_hint.h"

#include <pthread.h>

struct thread_need {
    uint32_t tid;
    struct stack_hint hint;
    uint64_t until; /* only the main thread uses this */
};

struct process_need {
    uint32_t pid;
    struct capture capture;
};

/* Zeroed, it is empty. */
struct live_needs {
    pthread_rwlock_t lock;
    VEC(struct thread_need) threads;
    VEC(struct process_need) processes;
    struct id_map thread_at, process_at;
    uint64_t earning; /* of each stack that leaves the copy */
    uint64_t ran_out; /* when a thread's need last did */
    /* A short thread has ended before its hint is learnt. So for a while, one without a hint is
     * read as deep as the last that got one. Its copy need not be full: that also ends at a page
     * that a new stack has not touched. Readers take no lock for this. */
    _Atomic uint64_t newcomer_depth;
    uint64_t newcomer_until;
};

void live_needs_deinit(struct live_needs *needs);

/* For the main thread. */
MUST_CHECK struct error *live_needs_learn(struct live_needs *needs, uint32_t tid, uint64_t time,
                                          const struct unwound *stack);
/* NULL ends the process's need. */
MUST_CHECK struct error *live_needs_set_capture(struct live_needs *needs, uint32_t pid,
                                                const struct capture *capture);
MUST_CHECK struct error *live_needs_expire(struct live_needs *needs, uint64_t time);
bool live_needs_include(const struct live_needs *needs, uint32_t pid, uint32_t tid);

static inline bool live_needs_any(const struct live_needs *needs)
{
    return needs->threads.len || needs->processes.len;
}

/* For a reader. What the thread does not need stays as it was. */
void live_needs_look_up(struct live_needs *needs, uint32_t pid, uint32_t tid,
                        struct stack_hint *hint, struct capture *capture);
