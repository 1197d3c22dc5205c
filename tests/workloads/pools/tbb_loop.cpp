// All of `work` is on behalf of `caller`. With an argument, `rival` hands `other_work` to the same
// loop meanwhile, from another thread.
#include <tbb/parallel_for.h>
#include <thread>

static volatile int kind;

template <int Kind> static inline __attribute__((always_inline)) void count()
{
    for (volatile int i = 0; i < 500000; i = i + 1)
        continue;
    kind = Kind;
}

__attribute__((noinline)) void work()
{
    count<0>();
}

__attribute__((noinline)) void other_work()
{
    count<1>();
}

__attribute__((noipa)) void loop(void (*body)())
{
    for (int round = 0; round < 20; round++)
        tbb::parallel_for(0, 100, [body](int) { body(); });
}

__attribute__((noinline)) void caller()
{
    loop(work);
    kind = 0;
}

__attribute__((noinline)) void rival()
{
    loop(other_work);
    kind = 1;
}

int main(int argc, char **)
{
    std::thread thread([argc] {
        if (argc > 1)
            rival();
    });
    caller();
    thread.join();
}
