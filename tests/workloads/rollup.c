/* rollup ROUNDS: main runs four leaves for 4 units each and krava_g runs them for 1 unit each,
 * so each leaf costs 25% and krava_g, with its children, 20%. */
#include <stdlib.h>

#ifndef UNIT
#define UNIT 20000
#endif
/* With 4, all calls are alike, so the shares hold even where a call costs as much as a unit. */
#ifndef PARTS
#define PARTS 1
#endif
#define LEAF(name)                                                                                 \
    __attribute__((noipa)) static void name(long turns)                                            \
    {                                                                                              \
        while (turns--)                                                                            \
            __asm__ volatile("");                                                                  \
    }

__attribute__((aligned(64))) LEAF(krava_a) __attribute__((aligned(64))) LEAF(krava_b)
    __attribute__((aligned(64))) LEAF(krava_c) __attribute__((aligned(64))) LEAF(krava_d)

        __attribute__((noipa)) static void krava_g(void)
{
    krava_a(UNIT);
    krava_b(UNIT);
    krava_c(UNIT);
    krava_d(UNIT);
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? atol(argv[1]) : 5000; rounds--;) {
        for (int part = 0; part < PARTS; part++) {
            krava_a(4 * UNIT / PARTS);
            krava_b(4 * UNIT / PARTS);
            krava_c(4 * UNIT / PARTS);
            krava_d(4 * UNIT / PARTS);
        }
        krava_g();
    }
    return 0;
}
