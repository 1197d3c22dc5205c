/* main calls outer, which calls the static HOT, into which helper is inlined. Its argument asks it
 * to delete itself first, to spin until it is killed, or to run a command before it ends. */
#include "spin.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif

static volatile unsigned sink;

static inline __attribute__((always_inline)) void helper(unsigned rounds)
{
    while (rounds--)
        sink = sink * 3 + 1;
}

static __attribute__((noinline)) void HOT(unsigned rounds)
{
    helper(rounds);
    sink++;
}

__attribute__((noinline)) void outer(void)
{
    HOT(1000000);
    sink++;
}

int main(int argc, char **argv)
{
    const char *wish = argc > 1 ? argv[1] : "";
    if (strcmp(wish, "delete") == 0)
        unlink(argv[0]);
    while (keep_spinning() || strcmp(wish, "forever") == 0)
        outer();
    return argc > 2 && system(argv[2]) != 0;
}
