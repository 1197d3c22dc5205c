#include "base/buffer.h"

uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
    if (buffer->failed)
        return NULL;
    /* With one byte more, buffer_text() needs no memory. */
    struct error *error = vec_reserve(buffer, buffer->len + size + 1);
    if (!error)
        return buffer->at + buffer->len;
    error_destroy(error);
    buffer->failed = true;
    return NULL;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *room = buffer_room(buffer, size);
    if (room && size) {
        memcpy(room, bytes, size);
        buffer->len += size;
    }
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    for (size_t size = 64;;) {
        char *room = (char *)buffer_room(buffer, size);
        if (!room)
            return;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(room, size, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length < size) {
            buffer->len += (size_t)length;
            return;
        }
        size = (size_t)length + 1;
    }
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *at = buffer_room(buffer, 10);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer->len = (size_t)(at - buffer->at);
}

void buffer_delta(struct buffer *buffer, uint64_t value, uint64_t previous)
{
    uint64_t delta = value - previous;
    buffer_varint(buffer, (delta << 1) ^ -(delta >> 63));
}

const char *buffer_text(struct buffer *buffer)
{
    uint8_t *end = buffer_room(buffer, 0);
    if (!end)
        return "";
    *end = 0;
    return (const char *)buffer->at;
}

struct error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->at);
    *buffer = (struct buffer){0};
}
