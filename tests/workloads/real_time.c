/* real_time THREADS: keeps so many CPUs from ordinary threads for four seconds. */
#include "known/known.h"

#include <sched.h>

static long end;

static void *run(void *unused)
{
    volatile char deep[40000];
    for (size_t i = 0; i < sizeof(deep); i++)
        deep[i] = 0;
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 5}) != 0)
        exit(1);
    spin_until(end);
    return unused;
}

int main(int argc, char **argv)
{
    end = now() + 4000000000L;
    for (long i = atol(argv[1]); i > 1; i--)
        pthread_create(&(pthread_t){0}, NULL, run, NULL);
    run(NULL);
}
