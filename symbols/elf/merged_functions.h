/* A linker or compiler may keep one copy of functions whose code is the same (--icf). Nothing in a
 * sample tells which of them was called, so the copy goes by all their names.
 *
 * In a symbol table they look just like the aliases of one function, which should have one name.
 * They are told apart by who could have merged them, and by how libraries spell aliases. */
#pragma once

#include "base/buffer.h"
#include "symbols/elf/symtab.h"

/* GNU ld never does. */
bool linker_may_merge(const struct elf_file *file);
/* Fills `names` with the linked names, joined by NAME_JOINT. It stays empty if there is just one.
 */
MUST_CHECK struct error *merged_names(const struct symtab *table, const struct symbol *symbol,
                                      bool by_linker, struct buffer *names);
