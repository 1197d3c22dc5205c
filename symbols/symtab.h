/* Function symbols sorted by address. A symbol names only the addresses inside its size. */
#pragma once

#include "symbols/elf_file.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* borrowed from the ELF file or text that it came from */
    const char *file; /* of a static function, if known */
    int rank;         /* among aliases, the highest is shown */
};

typedef VEC(struct symbol) symtab;

/* Adds .symtab, or else .dynsym. Sort before the first lookup. */
MUST_CHECK struct error *symtab_add_elf(symtab *table, const struct elf_file *file);
void symtab_sort(symtab *table);
const struct symbol *symtab_find(const symtab *table, uint64_t address);
