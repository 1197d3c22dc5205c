/* Whether the compiler has put copies of a function into its callers. */
#pragma once

#include "symbols/elf/elf_file.h"

enum inlining { INLINING_UNKNOWN, INLINING_NONE, INLINING_SOME };

/* Of the function that begins at a file address. Only its own unit is searched, unless the function
 * can be in others too: then the answer may be unknown. */
MUST_CHECK struct error *find_inlined_copies(const struct elf_file *file, uint64_t address,
                                             enum inlining *inlining);
