/* Text that does not depend on the locale: making outside names safe, numbers, near misses. */
#pragma once

#include "base/buffer.h"

/* A new string for the caller to free, or NULL. */
PRINTF(1, 2) char *text_format(const char *format, ...);

/* Decodes one character of a NUL-terminated string and returns its bytes; 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *code);

/* Appends `text` as valid UTF-8 that no terminal or parser acts on: control characters, invalid
 * bytes, direction overrides and the ASCII characters in `also` become \xNN. */
void text_escape(struct buffer *out, const char *text, const char *also);

/* Short results by value, for use as printf arguments: text_count(n).text */
struct short_text {
    char text[40];
};
struct short_text text_count(uint64_t value);   /* 1,234,567 */
struct short_text text_size(uint64_t bytes);    /* 12.3 KiB */
struct short_text text_duration(uint64_t time); /* 1.25 s, from nanoseconds */

/* Collects the names that the user most likely meant by `wanted`. They must outlive it. */
struct nearest {
    const char *wanted;
    const char *names[3];
    size_t distances[3];
};
void nearest_offer(struct nearest *nearest, const char *name);
/* Appends "a, b, c"; false if no name was near. */
bool nearest_list(const struct nearest *nearest, struct buffer *out);
