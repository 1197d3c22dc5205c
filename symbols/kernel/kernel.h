/* The running kernel. Its addresses hold only until it reboots, and those of a module or a BPF
 * program only until that is unloaded. So a kernel object's `size` is the stamp of the boot, and
 * its `modified` is the stamp of the region, or 0 for the kernel proper.
 *
 * `root` goes before /proc and /sys; it is "" except in tests. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* A loaded module, or a function of a BPF program. */
struct kernel_region {
    uint64_t start, end;
    uint64_t stamp; /* differs each time that something is loaded */
    bool is_bpf;
    char name[64];
};

typedef VEC(struct kernel_region) kernel_regions;

/* 0 if it is unknown. */
uint64_t kernel_boot_stamp(const char *root);
/* Of a module, or with NULL of the kernel proper. Its size is 0 if it is unknown. */
struct build_id kernel_build_id(const char *root, const char *module);
/* Replaces `regions` with those that the user may see, sorted and disjoint. */
MUST_CHECK struct error *kernel_list_regions(const char *root, kernel_regions *regions);

/* /proc/kallsyms takes the kernel 40 ms to print, so its functions are kept in a private file. */
struct kallsyms {
    const struct kallsyms_table *table; /* NULL if the addresses are hidden */
    size_t mapped;
    struct buffer made;
};

/* With `regions`, the table is also true of those modules. `symbols` starts zeroed. */
MUST_CHECK struct error *kallsyms_init(struct kallsyms *symbols, const char *root,
                                       const kernel_regions *regions);
void kallsyms_deinit(struct kallsyms *symbols);
/* The function around an address of the kernel proper, or of `module`; or NULL. */
const char *kallsyms_find(const struct kallsyms *symbols, const struct kernel_region *module,
                          uint64_t address);
/* The address of "_text" or "_stext", by which perf tells where the kernel is; or 0. */
uint64_t kallsyms_text_start(const struct kallsyms *symbols, const char *name);
