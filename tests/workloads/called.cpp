// called N: each function that the tests count is called a known number of times.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

namespace shop
{
__attribute__((noipa)) int weigh(int grams)
{
    return grams + 1;
}

__attribute__((noipa)) double weigh(double kilos)
{
    return kilos + 1;
}

__attribute__((noipa)) int wrap(int gift)
{
    return gift + 2;
}

template <class Box, class Label> __attribute__((noipa)) int pack(Box box, Label label)
{
    return box + label;
}
} // namespace shop

struct chain {
    chain *next;
};

extern "C" {
// Its first instruction is the start of its loop.
__attribute__((noipa)) void walk(chain *volatile *at)
{
    while ((*at = (*at)->next))
        continue;
}

int half_inlined(int value)
{
    return value * 3;
}
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]), sum = 0;
    int (*volatile indirect)(int) = half_inlined;
    puts("ran");
    fflush(stdout);
    for (int i = 0; i < count; i++) {
        sum += shop::weigh(i) + shop::wrap(i) + half_inlined(i) + indirect(i);
        sum += (int)(shop::weigh(0.5) + shop::weigh(1.5)) + shop::pack(1, 2) + shop::pack(1, 'a');
        getpgrp();
    }
    // A fork calls wrap once more, and then becomes another program.
    if (fork() == 0) {
        shop::wrap(sum);
        execlp("true", "true", nullptr);
    }
    wait(nullptr);
    return argc > 2 ? atoi(argv[2]) : 0;
}
