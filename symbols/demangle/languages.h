/* The manglings other than C++'s and Rust's: D, Ada, OCaml, Fortran's modules, Java's signatures,
 * and the vector versions of a function. */
#pragma once

#include "base/buffer.h"
#include "symbols/demangle/name_style.h"

/* Appends the name and returns true if it is in one of them. */
bool demangle_other_language(const char *name, enum name_style style, struct buffer *out);
/* What follows the prefix of a vector version, such as _ZGVdN4v_; any other name as it is. */
const char *name_of_scalar(const char *linked);
/* gfortran puts the body of a procedure with ENTRY statements into "master.N.NAME". */
size_t entry_prefix_length(const char *procedure);
