/* rounds NS SECONDS: a loop of one fixed length, of which `fifth` takes 20%.
 * Try 500000, 1000000, 1001001, and whatever period the sampler really uses. */
#include "known.h"

KEEP void fifth(long end)
{
    spin_until(end);
}
KEEP void rest(long end)
{
    spin_until(end);
}

int main(int argc, char **argv)
{
    long length = argc > 1 ? atol(argv[1]) : 1001001, seconds = argc > 2 ? atol(argv[2]) : 2;
    for (long start = now(), end = start + seconds * 1000000000; start < end; start += length) {
        fifth(start + length / 5);
        rest(start + length);
    }
    return 0;
}
