/* jumps [TURNS]: the shapes that tail calls come in, each ending in spin(). With -DLIBRARY it is
 * the library that some of them pass through, and with -DINTERPOSER one to preload before that. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))

long spin(long turns);
long exported(long turns);

#if defined(LIBRARY)
APART long spin(long turns)
{
    for (long i = 0; i < turns; i++)
        __asm__ volatile("" : "+r"(turns));
    return turns;
}

APART static long hidden(long turns)
{
    return spin(turns + 1);
}

APART long exported(long turns)
{
    return hidden(turns + 2);
}
#elif defined(INTERPOSER)
APART static long detour(long turns)
{
    return spin(turns + 3);
}

APART long exported(long turns)
{
    return detour(turns + 4);
}
#else
static volatile int yes = 1;

#define JUMP(from, to, added)                                                                      \
    APART static long from(long turns)                                                             \
    {                                                                                              \
        return to(turns + (added));                                                                \
    }

/* One path, through two files. */
JUMP(across, exported, 5)

/* Either of two paths, which meet again. */
JUMP(joined, spin, 6)
JUMP(taken, joined, 7)
JUMP(not_taken, joined, 8)
APART static long diamond(long turns)
{
    return yes ? taken(turns) : not_taken(turns);
}

/* The only direct path is not the one that runs, and the pointer's first value is no clue. */
JUMP(decoy, spin, 9)
long (*pointer)(long) = decoy;
APART static long indirect(long turns)
{
    return yes ? pointer(turns) : decoy(turns);
}

APART static long by_pointer(long turns)
{
    return pointer(turns + 10);
}

/* The jump is in an inlined function; another is inlined at the first byte. */
INLINED long at_start(long turns)
{
    return turns * yes;
}

INLINED long jumping(long turns)
{
    return spin(turns + 11);
}

APART static long with_inlined(long turns)
{
    return jumping(at_start(turns));
}

APART static long two_jumps(long turns)
{
    turns = at_start(turns);
    return yes ? jumping(turns) : decoy(turns);
}

/* gcc moves the loop to `with_cold_part.cold`. */
APART __attribute__((cold)) static void rarely(void)
{
    yes = 1;
}

APART static long with_cold_part(long turns)
{
    if (yes) {
        rarely();
        turns += spin(turns);
    }
    return turns * yes;
}

/* Each turn of this loop of jumps is no frame. */
APART static long odd(long left, long turns);
APART static long even(long left, long turns)
{
    return left ? odd(left - 1, turns) : spin(turns);
}

APART static long odd(long left, long turns)
{
    return even(left - 1, turns + 1);
}

int main(int argc, char **argv)
{
    long turns = argc > 1 ? atol(argv[1]) : 3, sum = 0;
    pointer = spin;
    signal(SIGUSR2, SIG_IGN);
    kill(getpid(), SIGUSR2);
    sum += across(turns);
    sum += diamond(turns);
    sum += indirect(turns);
    sum += by_pointer(turns);
    sum += with_inlined(turns);
    sum += two_jumps(turns);
    sum += with_cold_part(turns);
    sum += even(6, turns);
    kill(getpid(), SIGUSR2);
    return sum == 0;
}
#endif
