/* A file's functions and data, found by name. */
#pragma once

#include "symbols/elf/elf_file.h"

struct named_symbol {
    uint64_t address; /* the file's; 0 if it defines no such symbol */
    uint64_t size;
};

/* Among those that it exports. It takes one look in their hash table. */
struct named_symbol elf_file_find_export(const struct elf_file *file, const char *name);
/* Among those, and then in all of its symbol table, which is slow in a large program. */
struct named_symbol elf_file_find_symbol(const struct elf_file *file, const char *name);
/* Calls `visit` for each definition in its full symbol table, if it has one. */
MUST_CHECK struct error *elf_file_visit_symbols(const struct elf_file *file,
                                                struct error *(*visit)(void *context,
                                                                       const char *name,
                                                                       struct named_symbol symbol),
                                                void *context);
bool elf_file_has_section(const struct elf_file *file, const char *name);
