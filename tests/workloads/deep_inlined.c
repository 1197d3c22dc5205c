/* A recursion 1,500 deep, in which each call passes through 12 inlined levels, from 100 callers.
 * Every level is on the stack for all of the time. */
#include <time.h>

#define INLINE static inline __attribute__((always_inline))

static int recurse(int depth);

INLINE int level_0(int depth)
{
    volatile int below = recurse(depth - 1); /* or the compiler makes the recursion a loop */
    return below + 1;
}

#define LEVEL(number, below)                                                                       \
    INLINE int level_##number(int depth)                                                           \
    {                                                                                              \
        return level_##below(depth);                                                               \
    }
// clang-format off
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5)
LEVEL(7, 6) LEVEL(8, 7) LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10)

__attribute__((noipa)) static int spin(void)
// clang-format on
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 200; clock() < end;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
    return 0;
}

__attribute__((noipa)) static int recurse(int depth)
{
    return depth ? level_11(depth) : spin();
}

#define TEN_TIMES(...)                                                                             \
    __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__,     \
        __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

int main(void)
{
    const int depths[] = {TEN_TIMES(TEN_TIMES(recurse(1500)))};
    return depths[99] != 1500;
}
