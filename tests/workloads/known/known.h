/* Shared by the programs whose true profile is known. Build each with: cc -O2 -g -pthread */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

INLINE long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

INLINE long now(void)
{
    return nanoseconds(CLOCK_MONOTONIC);
}
INLINE long thread_cpu(void)
{
    return nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

INLINE void spin_until(long end)
{
    while (now() < end)
        continue;
}

INLINE void spin_us(long us)
{
    spin_until(now() + 1000 * us);
}
