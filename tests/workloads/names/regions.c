/* All work is in solve(), in the functions that a compiler makes of its OpenMP constructs, and in
 * versioned(), of which there is a copy for each kind of CPU. */
static inline __attribute__((always_inline)) void spin(long turns)
{
    while (turns--)
        __asm__ volatile("");
}

#ifdef EXTERNAL
#define LINKAGE __attribute__((noinline))
#else
#define LINKAGE static inline __attribute__((always_inline))
#endif

LINKAGE void solve(long turns)
{
    spin(turns);
#pragma omp parallel num_threads(4)
    {
        spin(turns);
#pragma omp task
        spin(turns + 1);
    }
}

#ifdef __x86_64__
__attribute__((target_clones("default", "sse4.2", "arch=haswell")))
#else
__attribute__((noinline))
#endif
int versioned(long turns)
{
    spin(turns);
    return (int)turns;
}

int main(int argc, char **argv)
{
    solve(argc * 20000000L);
    return versioned(argc * 50000000L) == 0;
}
