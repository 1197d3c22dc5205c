/* /proc/kallsyms takes the kernel 40 ms to print, so its functions are kept in the cache. */
#pragma once

#include "symbols/cache/cache.h"
#include "symbols/kernel/kernel.h"

struct kallsyms {
    const struct kallsyms_table *table; /* NULL if the addresses are hidden */
    struct cached cached;
    struct buffer made;
};

/* With `regions`, the table is also true of those modules. `symbols` starts zeroed. */
MUST_CHECK struct error *kallsyms_init(struct kallsyms *symbols, const char *root,
                                       const kernel_regions *regions);
void kallsyms_deinit(struct kallsyms *symbols);
/* The function around an address of the kernel proper, or of `module`; or NULL. */
const char *kallsyms_find(const struct kallsyms *symbols, const struct kernel_region *module,
                          uint64_t address);
/* The address of _text, _stext, __sched_text_start or __sched_text_end; or 0. */
uint64_t kallsyms_bound(const struct kallsyms *symbols, const char *name);
