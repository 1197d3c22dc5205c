/* timed_threads N MS: N threads, two at a time, each of which uses MS milliseconds of CPU. */
#include "known/known.h"

static long milliseconds;

static void *work(void *unused)
{
    while (thread_cpu() < milliseconds * 1000000)
        spin_us(100);
    return unused;
}

int main(int argc, char **argv)
{
    milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 50;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 2; left > 0; left -= 2) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
