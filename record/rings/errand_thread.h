/* A thread that runs functions for others, who wait meanwhile. It serves where a system call
 * depends on the thread that makes it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Zeroed, it has no thread, and errands run on the caller's. It must not move while it has one. */
struct errand_thread {
    void (*prepare)(void); /* may be set before the start; nobody waits for it */
    bool started, dismissed;
    pthread_t handle;
    pthread_mutex_t turn; /* of the callers */
    sem_t asked, done;
    void (*work)(void *argument); /* NULL ends the thread */
    void *argument;
};

/* Returns 0 or an errno. */
int errand_thread_start(struct errand_thread *thread);
/* Lets it end meanwhile, so that errand_thread_stop() need not wait. No errand may follow. */
void errand_thread_dismiss(struct errand_thread *thread);
void errand_thread_stop(struct errand_thread *thread);
void errand_thread_run(struct errand_thread *thread, void (*work)(void *argument), void *argument);
