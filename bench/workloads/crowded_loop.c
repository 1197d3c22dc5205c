/* crowded_loop NS: a loop of one fixed length, whose two parts are each spread over much code. It
 * shares its CPU with three busy processes, and prints the true share of `fifth` in all their time.
 */
#include "../../tests/workloads/known/known.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define EIGHT_TIMES(code) code code code code code code code code
#define LONG_STEP EIGHT_TIMES(EIGHT_TIMES(EIGHT_TIMES(state = state * 3 + 1;)))

static volatile unsigned long state;
static long steps_of_fifth, steps_of_rest;

KEEP void fifth(long end)
{
    for (; now() < end; steps_of_fifth++) {
        LONG_STEP
    }
}

KEEP void rest(long end)
{
    for (; now() < end; steps_of_rest++) {
        LONG_STEP
    }
}

static double cpu_seconds(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (argc != 2 || sched_setaffinity(0, sizeof(one), &one) != 0)
        return 1;
    long length = atol(argv[1]), end = now() + 2000000000;
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            spin_until(end);
            _exit(0);
        }
    }
    for (long start = now(); start < end; start += length) {
        fifth(start + length / 5);
        rest(start + length);
    }
    while (wait(NULL) > 0)
        continue;
    double own = cpu_seconds(RUSAGE_SELF), part = own / (own + cpu_seconds(RUSAGE_CHILDREN));
    printf("fifth %.2f\n",
           100 * part * (double)steps_of_fifth / (double)(steps_of_fifth + steps_of_rest));
    return 0;
}
