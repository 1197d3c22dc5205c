/* timed_parts MS MS MS: computes for so much CPU time in each of three functions. */
#include "known/known.h"

INLINE void compute_for(const char *milliseconds)
{
    for (long end = thread_cpu() + 1000000 * atol(milliseconds); thread_cpu() < end;) {
        for (int i = 0; i < 300000; i++)
            __asm__ volatile("");
    }
}

KEEP void first(const char *milliseconds)
{
    compute_for(milliseconds);
}

KEEP void second(const char *milliseconds)
{
    compute_for(milliseconds);
}

KEEP void third(const char *milliseconds)
{
    compute_for(milliseconds);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    first(argv[1]);
    second(argv[2]);
    third(argv[3]);
    return 0;
}
