/* A function at an address, with the line that it has reached there. */
#pragma once

#include "base/vec.h"

/* Strings live as long as the symbols that gave them, and any may be NULL. */
struct source_frame {
    const char *name;    /* as linked, for demangle(); NULL if nothing names the address */
    const char *origin;  /* the source file that defines the function */
    unsigned start_line; /* of that definition; 0 if unknown */
    bool is_static;
    const char *file; /* a whole path, as far as the compiler recorded it */
    unsigned line;
};

typedef VEC(struct source_frame) source_frames;
