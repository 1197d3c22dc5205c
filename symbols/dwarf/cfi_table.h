/* The sorted table in .eh_frame_hdr, which leads from a file address to its entry in .eh_frame. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

/* Pairs of 32-bit offsets from `base`. */
struct cfi_table {
    uint64_t base, entries, count;
};

bool cfi_find_table(const struct elf_file *file, struct cfi_table *table);
/* The start of the last table entry at or below the address, which may end before it. */
bool cfi_entry_below(const struct elf_file *file, uint64_t address, uint64_t *start);
/* The same, with the address of that entry in .eh_frame. */
bool cfi_description_below(const struct elf_file *file, uint64_t address, uint64_t *start,
                           uint64_t *description);

/* For many searches in one table. Nearly every step of a binary search misses the cache, so once it
 * is worth a pass over the table, this notes where each stretch of addresses begins in it. */
struct cfi_finder {
    bool opened;
    uint64_t base;
    const struct cfi_pair *pairs; /* NULL if the file has no table */
    size_t count, searches;
    unsigned stretch_bits;
    id_vec stretches;
};

/* As cfi_description_below(). `finder` starts zeroed, and serves one file. */
bool cfi_finder_below(struct cfi_finder *finder, const struct elf_file *file, uint64_t address,
                      uint64_t *start, uint64_t *description);
void cfi_finder_deinit(struct cfi_finder *finder);
