/* Needs -fopenmp.
 *
 * callers ROUNDS: `first` and `second` take turns to call one parallel region, at 3 : 1. It prints
 * the CPU time of their work, in milliseconds.
 * threads ROUNDS: the same, but each in a thread of its own, side by side.
 * alone ROUNDS: as callers, but `second` has a team of one.
 * idle ROUNDS: as callers, but for `first` only the worker works.
 * crowded ROUNDS: as callers, but `second` has a single CPU, and the threads take turns on it.
 * fill ROUNDS: `fill` has a region that is only a tail call of memset.
 * uneven ROUNDS: `serial` runs for 2 parts, then `heavy` for 3 on the worker beside `light` for 1.
 * So the critical path is 40% serial and 60% heavy, and 1.2 threads work on average. */
#include "known.h"

#include <sched.h>
#include <string.h>

int omp_get_thread_num(void);

static long part_us;

KEEP void work(long parts, long *spent)
{
    long start = thread_cpu();
    spin_us(parts * part_us);
    __atomic_fetch_add(spent, thread_cpu() - start, __ATOMIC_RELAXED);
}

static long in_first, in_second, elsewhere;

static const char *mode;
static long rounds;

static cpu_set_t all_cpus;

/* To the first or the second that it may use. */
static void move_to_cpu(int place)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &all_cpus) && place-- == 0)
            CPU_SET(cpu, &one);
    }
    sched_setaffinity(0, sizeof(one), &one);
}

KEEP void share_out(long parts, long *spent)
{
    const int idles = spent == &in_first && strcmp(mode, "idle") == 0;
#pragma omp parallel num_threads(2) if (spent == &in_first || strcmp(mode, "alone") != 0)
    {
        if (strcmp(mode, "crowded") == 0)
            move_to_cpu(spent == &in_first && omp_get_thread_num());
        if (!idles || omp_get_thread_num())
            work(parts, spent);
    }
}

#define FUNCTION(name, call)                                                                       \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        call;                                                                                      \
        __asm__("");                                                                               \
    }

FUNCTION(first, share_out(3, &in_first))
FUNCTION(second, share_out(1, &in_second))
FUNCTION(serial, work(2, &elsewhere))
FUNCTION(heavy, work(3, &elsewhere))
FUNCTION(light, work(1, &elsewhere))

static void uneven(void)
{
    serial();
#pragma omp parallel num_threads(2)
    (omp_get_thread_num() ? heavy : light)();
}

static char memory[2][1 << 20];
static volatile size_t size = sizeof(memory[0]);

KEEP void fill(void)
{
#pragma omp parallel num_threads(2)
    memset(memory[omp_get_thread_num()], 1, size);
}

static void *repeat_first(void *unused)
{
    for (long i = 0; i < rounds; i++)
        first();
    return unused;
}

int main(int argc, char **argv)
{
    mode = argv[1];
    rounds = atol(argv[2]);
    part_us = 300000 / rounds;
    sched_getaffinity(0, sizeof(all_cpus), &all_cpus);
    const int has_thread = strcmp(mode, "threads") == 0;
    pthread_t thread;
    if (has_thread)
        pthread_create(&thread, NULL, repeat_first, NULL);
    for (long i = 0; i < rounds; i++) {
        if (strcmp(mode, "uneven") == 0) {
            uneven();
            continue;
        }
        if (strcmp(mode, "fill") == 0) {
            fill();
            continue;
        }
        if (!has_thread)
            first();
        second();
    }
    if (has_thread)
        pthread_join(thread, NULL);
    printf("%ld %ld\n", in_first / 1000000, in_second / 1000000);
}
