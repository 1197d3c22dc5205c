// Spends its time in a helper that is inlined into a member function.
namespace shapes
{
__attribute__((always_inline)) inline void spin(long turns)
{
    while (turns--)           // hot
        __asm__ volatile(""); // hot
}

struct Grid {
    __attribute__((noinline)) void sweep(long turns)
    {
        spin(turns);
    }
};
} // namespace shapes

int main(int argc, char **)
{
    shapes::Grid().sweep(argc * 500000000L);
}
