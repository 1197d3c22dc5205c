/* three_bare UNIT: three.c without pthreads, so that its threads run the same instructions around
 * their loops. In newer glibc, a thread's start depends on its id and on whether it is the first.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int work(void *turns)
{
    for (long i = 0; i < (long)turns; i++)
        ;
    return 0;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stacks[3][64 << 10];
    static volatile pid_t alive[3] = {1, 1, 1};
    const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                      CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;
    long unit = argc > 1 ? atol(argv[1]) : 1000000, units[] = {1, 4, 8};
    for (int i = 0; i < 3; i++) {
        if (clone(work, stacks[i] + sizeof(stacks[i]), flags, (void *)(units[i] * unit), NULL, NULL,
                  &alive[i]) < 0)
            return 1;
    }
    for (int i = 0; i < 3; i++) {
        while (alive[i])
            syscall(SYS_futex, &alive[i], FUTEX_WAIT, 1, NULL);
    }
    return 0;
}
