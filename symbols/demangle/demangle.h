/* From a name as it was linked to the name that a person reads.
 *
 * A name that starts with "::" was not linked but made from DWARF, for a scoped function that has
 * no linkage name; or it is a Go name, in which nothing may be taken for a clone's suffix. */
#pragma once

#include "base/buffer.h"
#include "symbols/demangle/name_style.h"

/* Appends the name. In every style, a clone, a cold part or a version gets its function's name. */
void demangle(const char *linked, enum name_style style, struct buffer *out);
/* The length of the name without such a suffix. */
size_t name_stem_length(const char *linked);
/* The same for a native symbol, which has more kinds of suffix. `source_file` may be NULL. */
size_t symbol_stem_length(const char *linked, const char *source_file);
/* What a compiler puts after a name to keep two functions of that name apart, as in "helper.1" or
 * "helper.lto_priv.1"; or -1. */
long symbol_serial(const char *linked, const char *source_file);
/* The length of a shown name without the number that OCaml and Nim give each function. */
size_t name_without_stamp(const char *shown);
bool name_is_mangled(const char *linked);
bool name_is_rust(const char *linked);
