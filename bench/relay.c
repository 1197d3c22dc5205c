/* relay THREADS WORK MILLISECONDS: threads in a ring pass one token for that long, and each spins
 * for WORK microseconds while it has it. Prints how often it was passed. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 100000, STACK_SIZE = 128 * 1024 };

static sem_t turns[MOST_THREADS], over;
static long threads, work, end, passes;

static long microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void *run(void *own)
{
    sem_t *next = &turns[((sem_t *)own - turns + 1) % threads];
    while (sem_wait(own) == 0) {
        for (long until = microseconds() + work; microseconds() < until;)
            continue;
        passes++;
        sem_post(microseconds() < end ? next : &over);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    threads = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS)
        return 2;
    work = strtol(argv[2], NULL, 10);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    sem_init(&over, 0, 0);
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        sem_init(&turns[i], 0, 0);
        if (pthread_create(&thread, &small, run, &turns[i]) != 0) {
            fputs("relay: cannot start that many threads\n", stderr);
            return 1;
        }
    }
    end = microseconds() + 1000 * strtol(argv[3], NULL, 10);
    sem_post(&turns[0]);
    sem_wait(&over);
    printf("%ld\n", passes);
    return 0;
}
