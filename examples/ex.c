/* A program whose profile is known in advance. Each round calls four leaves directly for 4 units
 * each, and through krava_g for 1 unit each. So each leaf costs 25%, and krava_g with its children
 * 20%. Two workers do that beside the main thread, with twice and three times its work.
 * `ex N` runs N rounds in all, and so calls krava_g exactly N times. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { UNIT = 20000 };

#define LEAF(name)                                                                                 \
    __attribute__((noinline, aligned(64))) static void name(long turns)                            \
    {                                                                                              \
        while (turns--)                                                                            \
            __asm__ volatile("/* " #name " */"); /* distinct, so that no two leaves are merged */  \
    }

LEAF(krava_a)
LEAF(krava_b)
LEAF(krava_c)
LEAF(krava_d)

__attribute__((noinline)) static void krava_g(void)
{
    krava_a(UNIT);
    krava_b(UNIT);
    krava_c(UNIT);
    krava_d(UNIT);
}

struct job {
    const char *thread_name;
    double seconds;
    long rounds; /* if it is not negative, in place of the seconds */
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *work(void *argument)
{
    const struct job *job = argument;
    pthread_setname_np(pthread_self(), job->thread_name);
    for (long round = 0;
         job->rounds >= 0 ? round < job->rounds : round % 64 || cpu_seconds() < job->seconds;
         round++) {
        krava_a(4 * UNIT);
        krava_b(4 * UNIT);
        krava_c(4 * UNIT);
        krava_d(4 * UNIT);
        krava_g();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct job jobs[] = {{"ex", 0.6, -1}, {"worker-a", 1.2, -1}, {"worker-b", 1.8, -1}};
    if (argc > 1) {
        long rounds = strtol(argv[1], NULL, 10);
        jobs[0].rounds = rounds / 6;
        jobs[1].rounds = rounds / 3;
        jobs[2].rounds = rounds - rounds / 6 - rounds / 3;
    }
    pthread_t workers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, work, &jobs[i + 1]);
    work(&jobs[0]);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
