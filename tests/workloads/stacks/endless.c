/* For musl, without unwind tables. `parses` runs long, branchy library code. With an argument it is
 * called from a loop that never returns, two calls below main. */
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noipa))

static volatile double sink;

APART static void parses(void)
{
    for (int i = 0; i < 1000; i++)
        sink = strtod("1.2345678901234567890123456789e-200", NULL);
}

APART static void loops(void)
{
    for (;;)
        parses();
}

APART static int runs(int endless)
{
    if (endless)
        loops();
    while (clock() < CLOCKS_PER_SEC / 5)
        parses();
    return 0;
}

int main(int argc, char **argv)
{
    return runs(argc > 1) != 0;
}
