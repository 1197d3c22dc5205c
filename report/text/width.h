/* How much room UTF-8 text takes on a terminal: wide characters two columns, combining marks none.
 */
#pragma once

#include <stddef.h>

size_t text_width(const char *text);
/* The bytes of the longest start of `text` that fits in `width` columns. */
size_t text_fit(const char *text, size_t width);
