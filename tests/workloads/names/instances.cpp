/* Two instances of a template, of which one does three times the other's work. */
#include "spin.h"

static volatile unsigned sink;

template <typename T> __attribute__((noinline)) void work(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = sink * 3 + sizeof(T);
}

int main(int argc, char **)
{
    while (keep_spinning()) {
        work<int>(argc * 100000);
        work<double>(argc * 300000);
    }
}
