/* Built once for each PART. Parts 1 and 2 each have a static `twin`, and part 0 a global one. */
#include "spin.h"

#define WORK                                                                                       \
    for (int i = 0; i < 300000; i++)                                                               \
    sink = sink * 3 + PART

extern volatile unsigned sink;
void part1(), part2();

#if PART == 0
volatile unsigned sink;

__attribute__((noinline)) void twin()
{
    WORK;
}

namespace space
{
namespace
{
struct Box {
    /* Inlined where it is called, and outlined for its address. */
    __attribute__((always_inline)) void both(int)
    {
        WORK;
    }
    __attribute__((always_inline)) void only_inlined()
    {
        WORK;
    }
};
} // namespace
} // namespace space

/* gcc moves the call of a cold function, and all that follows it, to split.cold. */
__attribute__((cold, noinline)) void rare()
{
    sink = 0;
}

__attribute__((noinline)) void split(int argc)
{
    if (argc) {
        rare();
        WORK;
    }
    sink = 1;
}

int main(int argc, char **)
{
    void (space::Box::*volatile outlined)(int) = &space::Box::both;
    space::Box box;
    while (keep_spinning()) {
        twin();
        part1();
        part2();
        box.both(1);
        (box.*outlined)(1);
        box.only_inlined();
        split(argc);
    }
}
#else
static __attribute__((noinline)) void twin()
{
    WORK;
}

#if PART == 1
void part1()
#else
void part2()
#endif
{
    twin();
    sink = 0;
}
#endif
