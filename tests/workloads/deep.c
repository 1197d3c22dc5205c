/* deep LEVELS BYTES ROUNDS: spin below LEVELS frames of BYTES each. `often` and `seldom` reach the
 * same addresses at the same depth, 3:1, so a profiler that guesses the outer frames gets that
 * ratio wrong. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>

static long levels, bytes;

__attribute__((noipa)) static void spin(long turns)
{
    while (turns--)
        __asm__ volatile("");
}

__attribute__((noipa)) static void descend(long level, long turns)
{
    char *room = memset(alloca(bytes), 1, bytes);
    if (level > 1)
        descend(level - 1, turns);
    else
        spin(turns);
    __asm__ volatile("" : : "r"(room) : "memory");
}

__attribute__((noipa)) static void often(long turns)
{
    descend(levels, 3 * turns);
}

__attribute__((noipa)) static void seldom(long turns)
{
    descend(levels, turns);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    levels = atol(argv[1]);
    bytes = atol(argv[2]);
    long rounds = atol(argv[3]), turns = 600000000 / rounds;
    while (rounds--) {
        often(turns);
        seldom(turns);
    }
    return 0;
}
