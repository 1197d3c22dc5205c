/* fleeting: does its work in 100 threads, each of which runs for 2 ms. */
#include <pthread.h>
#include <time.h>

enum { THREADS = 100, NANOSECONDS = 2000000 };

static void *work(void *unused)
{
    struct timespec used = {0};
    while (!used.tv_sec && used.tv_nsec < NANOSECONDS)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
