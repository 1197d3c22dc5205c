/* Where each function starts and ends, by its entry in .eh_frame, which a stripped file has too.
 * A cold part that the compiler has moved away has an entry of its own. */
#pragma once

#include "base/ranges.h"
#include "symbols/elf/elf_file.h"

struct code_range {
    uint64_t start, end;
};

typedef VEC(struct code_range) code_ranges;

struct function_bounds {
    const struct elf_file *file;
    struct cfi_finder *finder; /* one of the same file may be lent, to search faster */
    range_vec listed;          /* only for a file without .eh_frame_hdr, such as a static program */
};

/* Deinit is safe after init failed. */
MUST_CHECK struct error *function_bounds_init(struct function_bounds *bounds,
                                              const struct elf_file *file);
void function_bounds_deinit(struct function_bounds *bounds);
bool function_bounds_find(const struct function_bounds *bounds, uint64_t address,
                          struct code_range *found);
