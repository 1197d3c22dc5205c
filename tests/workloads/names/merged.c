/* Two functions with the same code, of which one never runs; and one function with two names. */
#define SPIN(name, added)                                                                          \
    __attribute__((noinline)) long name(long turns)                                                \
    {                                                                                              \
        for (long i = 0; i < turns; i++)                                                           \
            __asm__ volatile("" : "+r"(turns));                                                    \
        return turns + (added);                                                                    \
    }

SPIN(idle, 1)
SPIN(running, 1)
SPIN(single, 2)
long also_single(long turns) __attribute__((weak, alias("single")));

int main(int argc, char **argv)
{
    return (argc > 9 ? idle(1) : 0) + running(argc * 100000000L) + single(argc * 100000000L) == 0;
}
