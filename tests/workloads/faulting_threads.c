/* Each of 200 threads takes EARLY page faults in `early`, and then nine times as many in `late`. */
#include "known/known.h"

#include <sys/mman.h>

#ifndef EARLY
#define EARLY 100UL
#endif

INLINE void fault(size_t pages)
{
    const size_t page = (size_t)getpagesize(), size = pages * page;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    munmap((void *)memory, size);
}

KEEP void early(void)
{
    fault(EARLY);
}

KEEP void late(void)
{
    fault(9 * EARLY);
}

static void *run(void *unused)
{
    early();
    late();
    return unused;
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
