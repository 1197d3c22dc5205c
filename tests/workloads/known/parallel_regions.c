/* Needs -fopenmp.
 *
 * callers ROUNDS: `first` and `second` take turns to call one parallel region, at 3 : 1. It prints
 * the CPU time of their work, in milliseconds.
 * uneven ROUNDS: `serial` runs for 2 parts, then `heavy` for 3 on the worker beside `light` for 1.
 * So the critical path is 40% serial and 60% heavy, and 1.2 threads work on average. */
#include "known.h"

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

KEEP void share_out(long parts, long *spent)
{
#pragma omp parallel num_threads(2)
    work(parts, spent);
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

int main(int argc, char **argv)
{
    const long rounds = atol(argv[2]);
    part_us = 300000 / rounds;
    for (long i = 0; i < rounds; i++) {
        if (strcmp(argv[1], "uneven") == 0) {
            uneven();
        } else {
            first();
            second();
        }
    }
    printf("%ld %ld\n", in_first / 1000000, in_second / 1000000);
}
