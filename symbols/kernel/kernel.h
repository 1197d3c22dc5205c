/* The running kernel. Its addresses hold only until it reboots, and those of a module or a BPF
 * program only until that is unloaded. So a kernel object has a stamp for each.
 *
 * `root` goes before /proc and /sys; it is "" except in tests. */
#pragma once

#include "base/buffer.h"
#include "base/file_identity.h"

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
