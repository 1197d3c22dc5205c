/* Where the functions of one name begin, for counting their calls. */
#pragma once

#include "base/intern.h"
#include "symbols/demangle/name_fit.h"
#include "symbols/elf/elf_file.h"

struct function_entry {
    const char *name; /* as linked; these two are borrowed from the file */
    const char *file; /* of a static function, or "" */
    uint64_t address, size;
    enum name_fit fit;
    bool is_chosen_at_load; /* an ifunc: the address is that of the code that chooses */
};

typedef VEC(struct function_entry) function_entries;

/* Appends those that fit `wanted` at all, once for each address. It leaves out cold parts and old
 * versions, which no call by that name enters. */
MUST_CHECK struct error *elf_file_find_entries(const struct elf_file *file, const char *wanted,
                                               function_entries *entries);
/* Appends the name of every function, as people read it. */
MUST_CHECK struct error *elf_file_list_functions(const struct elf_file *file,
                                                 struct strings *names);
