/* From a name as it was linked to the name that a person reads. */
#pragma once

#include "base/buffer.h"

enum name_style {
    NAME_SHORT,  /* without parameters */
    NAME_FULL,   /* all that the mangled name holds */
    NAME_LINKED, /* not demangled */
};

/* Appends the name. In every style, a clone, a cold part or a version gets its function's name. */
void demangle(const char *linked, enum name_style style, struct buffer *out);
