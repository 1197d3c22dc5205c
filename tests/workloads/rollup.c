/* rollup ROUNDS: main runs four leaves for 4 units each and krava_g runs them for 1 unit each,
 * so each leaf costs 25% and krava_g, with its children, 20%. Those are means: rounds of one length
 * can fall in step with the sampler, and shares then stray further than their margins allow. */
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
    unsigned chance = 1;
    for (long rounds = argc > 1 ? atol(argv[1]) : 5000; rounds--;) {
        chance = chance * 1664525 + 1013904223;
        long extra = (2 * (long)(chance >> 24) - 255) * (UNIT / PARTS / 128);
        for (int part = 0; part < PARTS; part++) {
            krava_a(4 * UNIT / PARTS + extra);
            krava_b(4 * UNIT / PARTS + extra);
            krava_c(4 * UNIT / PARTS + extra);
            krava_d(4 * UNIT / PARTS + extra);
        }
        krava_g();
    }
    return 0;
}
