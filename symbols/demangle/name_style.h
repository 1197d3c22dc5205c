/* The forms that a function's name is stored and shown in. */
#pragma once

/* Between the names of functions that were merged into one. */
#define NAME_JOINT " | "
/* Ada's pkg__name could be a name in C, so the symbolizer gives it the prefix that GNAT itself
 * gives to some. */
#define ADA_PREFIX "_ada_"

enum name_style {
    NAME_SHORT,  /* without parameters and template arguments */
    NAME_FULL,   /* all that the mangled name holds */
    NAME_LINKED, /* not demangled */
};
