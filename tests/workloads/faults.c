/* Takes eight page faults in touch(), which is inlined into outer(). */
#include <stddef.h>
#include <sys/mman.h>

enum { PAGES = 8, STRIDE = 64 << 10 };

static inline __attribute__((always_inline)) void touch(volatile char *memory)
{
    for (int page = 0; page < PAGES; page++)
        memory[page * STRIDE] = 1;
}

__attribute__((noinline)) static int outer(void)
{
    char *memory =
        mmap(NULL, (size_t)PAGES * STRIDE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    touch(memory);
    return 0;
}

int main(void)
{
    return outer() ? 3 : 0;
}
