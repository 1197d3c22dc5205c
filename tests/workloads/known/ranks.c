/* Two processes meet at a barrier that polls, as MPI's does. In each round the child runs `heavy`
 * for 30 ms, and the parent `light` for 10 ms. So `heavy` is all of the critical path. With an
 * argument, it is the operator of a reduction. */
#include "known.h"

#include <sys/mman.h>
#include <sys/wait.h>

KEEP void MPI_Barrier(long *arrived, long round)
{
    __atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(arrived, __ATOMIC_SEQ_CST) < 2 * round)
        continue;
}

KEEP void heavy(void)
{
    spin_us(30000);
}

KEEP void light(void)
{
    spin_us(10000);
}

KEEP void MPI_Reduce(void (*operator)(void))
{
    operator();
    __asm__("");
}

int main(int argc, char **argv)
{
    long *arrived =
        mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    for (long round = 1; round <= 30; round++) {
        if (!child && argc > 1)
            MPI_Reduce(heavy);
        else
            (child ? light : heavy)();
        MPI_Barrier(arrived, round);
    }
    if (child)
        wait(NULL);
}
