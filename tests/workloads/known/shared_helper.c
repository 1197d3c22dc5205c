/* shared_helper US: two callers share a helper whose buffer is mostly untouched, so the kernel's
 * stack copy stops inside it. `burn` is only ever under busy_caller, and `nap` under idle_caller.
 * -DBUFFER=102400 goes past the largest copy. */
#include "known.h"

#ifndef BUFFER
#define BUFFER 16384
#endif

static long us;

KEEP int burn(char *buffer)
{
    spin_us(us);
    return buffer[0];
}
KEEP int nap(char *buffer)
{
    return usleep(300) + buffer[0];
}

KEEP int helper(int (*step)(char *))
{
    char buffer[BUFFER];
    buffer[0] = 0;
    return step(buffer) + 1;
}

KEEP int busy_caller(void)
{
    return helper(burn) + 1;
}
KEEP int idle_caller(void)
{
    return helper(nap) + 2;
}

static void *alternate(void *unused)
{
    for (long end = now() + 3000000000; now() < end;) {
        busy_caller();
        idle_caller();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    us = argc > 1 ? atol(argv[1]) : 100;
    pthread_create(&thread, NULL, alternate, NULL);
    return pthread_join(thread, NULL);
}
