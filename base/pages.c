#include "base/pages.h"

#include "base/util.h"

#include <sys/mman.h>

void pages_prefer_huge(void *start, size_t size)
{
    if (size < 2 * MIB)
        return;
    /* All its pages, since a mapping that is advised in part is split, and cannot grow in place. */
    size_t before = (uintptr_t)start % (size_t)getpagesize();
    madvise((void *)((uintptr_t)start - before), size + before, MADV_HUGEPAGE);
}
