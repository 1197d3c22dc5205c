/* Four threads do 1, 2, 3 and 4 units of work in each round, and then meet many times. Each prints
 * its id, and the percentage of its CPU time that was work. */
#include "known/known.h"

enum { THREADS = 4 };

static pthread_barrier_t barrier;

KEEP void work(long turns)
{
    for (volatile long i = 0; i < turns; i++) {
    }
}

static void *run_rounds(void *units)
{
    long worked = 0;
    for (int round = 0; round < 150; round++) {
        const long start = thread_cpu();
        work(4000000 * (long)units);
        worked += thread_cpu() - start;
        for (int i = 0; i < 20; i++)
            pthread_barrier_wait(&barrier);
    }
    printf("%d %f\n", gettid(), 100.0 * (double)worked / (double)thread_cpu());
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_rounds, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
