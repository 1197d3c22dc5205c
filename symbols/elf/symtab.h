/* An object's function symbols. A symbol names only the addresses inside its size. Assembly
 * often gives none: such a label reaches to the next symbol, if the table has them all. */
#pragma once

#include "base/intern.h"
#include "base/ranges.h"
#include "symbols/elf/elf_file.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* borrowed from the ELF file that it came from */
    const char *file; /* of a static function, if known */
    uint32_t unit;    /* tells apart source files of one name; 0 unless it is static */
    bool local, weak;
    uint32_t alias; /* the place of the next symbol of the same code plus one, or 0 */
};

struct symtab {
    VEC(struct symbol) symbols;
    range_vec ranges;
    struct strings made_names;
    struct index by_name; /* made once several clones have looked for their functions */
    unsigned name_searches;
    struct id_map serial_of_stem; /* by its hash; made once a symbol with a serial has asked */
    bool has_serials;
    bool damaged;
    bool has_ada;
};

/* Adds a table of symbols: ".symtab" or ".dynsym". */
MUST_CHECK struct error *symtab_add_section(struct symtab *table, const struct elf_file *file,
                                            const char *name);
/* Adds the functions that a Go program lists for its runtime. */
MUST_CHECK struct error *symtab_add_go(struct symtab *table, const struct elf_file *file);
/* Fills and sorts a table with the labels in a file's .symtab that lie in none of `functions`. */
MUST_CHECK struct error *symtab_of_labels(struct symtab *table, const struct elf_file *file,
                                          const struct symtab *functions);
/* Comes between adding and finding. */
MUST_CHECK struct error *symtab_sort(struct symtab *table);
/* Fills and sorts a table with NAME@plt for each stub of the procedure linkage table. */
MUST_CHECK struct error *symtab_of_stubs(struct symtab *table, const struct elf_file *file,
                                         const struct symtab *functions);
void symtab_deinit(struct symtab *table);

/* Of several aliases, the one that a programmer calls. A symbol with no size has its first byte. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
static inline const struct symbol *symtab_next_alias(const struct symtab *table,
                                                     const struct symbol *symbol)
{
    return symbol->alias ? &table->symbols.at[symbol->alias - 1] : NULL;
}

/* Replaces a clone or a cold part with the symbol of its function, if that has one. */
MUST_CHECK struct error *symtab_find_original(struct symtab *table, const struct symbol **symbol);
/* Stores the symbol's serial (demangle.h) if another function has its name, or else -1. */
MUST_CHECK struct error *symtab_find_serial(struct symtab *table, const struct symbol *symbol,
                                            long *serial);
