/* regular_loop SIZE STACK_BYTES kernel|sleeps|deep: for a second, a short loop that does the same
 * work in each round, half of it in `compute`. The other half is in the kernel, under a stack of
 * that size; or in a function that alone has such a stack. `sleeps` is like `kernel`, with a sleep
 * in each round. Prints compute's true share. */
#include "known/known.h"

#include <string.h>
#include <sys/random.h>

static char buffer[1 << 20];

INLINE void multiply(long size)
{
    unsigned long value = 3;
    for (long i = 0; i < 7 * size; i++) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

/* The time since `start` has half of each call of the clock, so this makes one of the two. */
KEEP long compute(long size, long start)
{
    multiply(size);
    return thread_cpu() - start;
}

KEEP int in_kernel(long size)
{
    return getrandom(buffer, 4 * (size_t)size, 0) > 0;
}

KEEP int deep(long size, size_t stack_bytes)
{
    char frame[stack_bytes];
    for (size_t i = 0; i < stack_bytes; i += 4096)
        frame[i] = 0;
    __asm__ volatile("" : : "r"(frame) : "memory");
    multiply(size);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long size = strtol(argv[1], NULL, 10), computing = 0;
    size_t stack_bytes = strtoul(argv[2], NULL, 10) + 1;
    int is_deep = strcmp(argv[3], "deep") == 0;
    char frame[is_deep ? 1 : stack_bytes];
    memset(frame, 0, sizeof(frame));
    __asm__ volatile("" : : "r"(frame) : "memory");
    for (long start; (start = thread_cpu()) < 1000000000;) {
        computing += compute(size, start);
        if (!(is_deep ? deep(size, stack_bytes) : in_kernel(size)))
            return 1;
        if (argv[3][0] == 's')
            usleep(1);
    }
    printf("%.1f\n", 100.0 * (double)computing / (double)thread_cpu());
    return 0;
}
