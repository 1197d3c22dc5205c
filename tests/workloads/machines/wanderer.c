/* wanderer PAGES: faults in that many pages on CPU 0, and as many on CPU 1.
 * wanderer: says that it is ready, and then goes back and forth for ever. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void fault_on(int cpu, long pages)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
    size_t size = (size_t)getpagesize();
    volatile char *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < pages; i++) {
        *page = 1;
        madvise((void *)page, size, MADV_DONTNEED);
    }
    munmap((void *)page, size);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fault_on(0, strtol(argv[1], NULL, 10));
        fault_on(1, strtol(argv[1], NULL, 10));
        return 0;
    }
    puts("ready");
    fflush(stdout);
    for (int cpu = 0;; cpu ^= 1)
        fault_on(cpu, 500);
}
