/* How a reader tells another CPU's that a thread has moved there. Within a long system call, an
 * ordinary user gets no sample that would tell it. */
#pragma once

#include "unwind/snapshot.h"

#include <pthread.h>
#include <stdatomic.h>

struct followed_thread {
    uint32_t pid, tid; /* 0 if there is none */
    uint64_t stack_end;
    struct thread_memo memo; /* on its way to another reader */
};

/* One CPU's. Zeroed, it has no reader. */
struct handover {
    pthread_mutex_t lock;
    pid_t reader;
    atomic_bool is_busy; /* its reader sets this while it follows a thread already */
    atomic_bool has_news;
    struct followed_thread thread;
};

/* By CPU. It does not grow while there are readers. */
typedef VEC(struct handover) handover_vec;

/* Takes the reader's thread id, and 0 before that ends. */
void handover_set_reader(struct handover *handover, pid_t reader);
/* Wakes the reader, if there is one and it is not busy. */
void handover_offer(struct handover *handover, struct followed_thread thread);
struct followed_thread handover_accept(struct handover *handover);
