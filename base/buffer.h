/* Growable bytes, the counterpart of the cursor. If memory runs out, `failed` is set and stays
 * set, so a writer checks once at the end. Zeroed, it is empty. */
#pragma once

#include "base/vec.h"

#include <stdarg.h>

struct buffer {
    uint8_t *at;
    size_t len, cap;
    bool failed;
};

/* Returns room for `size` bytes after `len` without counting them, or NULL. */
uint8_t *buffer_room(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);
void buffer_varint(struct buffer *buffer, uint64_t value);
/* See cursor_delta. */
void buffer_delta(struct buffer *buffer, uint64_t value, uint64_t previous);
/* The contents as a C string, valid until the next change; "" after a failure. */
const char *buffer_text(struct buffer *buffer);
MUST_CHECK struct error *buffer_check(const struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

#define AUTO_BUFFER CLEANUP(buffer_deinit)
