/* libiberty's demanglers for C++ and Rust, made safe for names of any length. */
#pragma once

#include "base/buffer.h"
#include "symbols/demangle/name_style.h"

enum language { NOT_DEMANGLED, LANGUAGE_CPP, LANGUAGE_RUST };

/* Fills the empty `text`. A C++ name whose whole text would run to megabytes, as that of an
 * expression template can, gets it without template arguments, in every style. */
enum language expand_name(const char *name, enum name_style style, struct buffer *text);
