/* stores THREADS [linger]: every thread stores to `watched` a known number of times, so a
 * breakpoint event on it (-no-pie; mem:ADDRESS/8:w) has one right count per thread. Prints "TID
 * COUNT" for each. Every seventh worker is a process, and every fifth starts a thread of its own.
 * With `linger` the workers stay. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sanitizer's allocator can deadlock in the child of a threaded process. */
#ifndef FORKS
#define FORKS 1
#endif

enum { BATCH = 16 };
volatile long watched;
static int linger;

static void *store(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        watched = i;
        sched_yield();
    }
    dprintf(STDOUT_FILENO, "%d %ld\n", gettid(), (long)count);
    return NULL;
}

static void *worker(void *number)
{
    long n = (long)number;
    if (FORKS && n % 7 == 6) {
        pid_t child = fork();
        if (child == 0) {
            store((void *)(n % 11 + 1));
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    if (n % 5 == 4) {
        pthread_t nested;
        pthread_create(&nested, NULL, store, (void *)(n % 13 + 1));
        pthread_join(nested, NULL);
    }
    store((void *)(n % 29 + 1));
    while (linger)
        pause();
    return NULL;
}

int main(int argc, char **argv)
{
    long threads = argc > 1 ? atol(argv[1]) : BATCH;
    linger = argc > 2;
    for (long first = 0; first < threads; first += BATCH) {
        pthread_t batch[BATCH];
        for (long i = 0; i < BATCH; i++)
            pthread_create(&batch[i], NULL, worker, (void *)(first + i));
        for (long i = 0; i < BATCH && !linger; i++)
            pthread_join(batch[i], NULL);
    }
    store((void *)1000);
    while (linger)
        pause();
    return 0;
}
