/* Nearly all its time is in a function that qsort calls back. */
#include <stdlib.h>

__attribute__((noinline)) static int compare(const void *left, const void *right)
{
    for (volatile int turn = 0; turn < 100000; turn++)
        continue;
    return *(const int *)left - *(const int *)right;
}

int main(void)
{
    for (int round = 0; round < 1000; round++) {
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof(*pair), compare);
    }
}
