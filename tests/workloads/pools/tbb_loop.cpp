// All of `work` is on behalf of `caller`.
#include <tbb/parallel_for.h>

__attribute__((noinline)) void work()
{
    for (volatile int i = 0; i < 500000; i = i + 1)
        continue;
}

__attribute__((noinline)) void caller()
{
    tbb::parallel_for(0, 2000, [](int) { work(); });
}

int main()
{
    caller();
}
