/* Reading the fields of a protocol buffer. Malformed bytes fail the message's cursor. */
#pragma once

#include "base/cursor.h"

enum wire_type { WIRE_VARINT, WIRE_64_BITS, WIRE_BYTES, WIRE_32_BITS = 5 };

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value; /* 0 for WIRE_BYTES */
    /* A string, a message or packed varints. A lone varint is here too, as a list of one. */
    struct cursor bytes;
};

/* False at the end of the message, and when it has failed. */
static inline bool field_next(struct cursor *message, struct field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t tag = cursor_varint(message), type = tag & 7;
    const uint8_t *start = message->at;
    *field = (struct field){.number = tag >> 3, .type = (enum wire_type)type};
    if (type == WIRE_VARINT)
        field->value = cursor_varint(message);
    else if (type == WIRE_BYTES)
        start = cursor_bytes(message, cursor_varint(message));
    else if (type == WIRE_64_BITS || type == WIRE_32_BITS)
        field->value = cursor_uint(message, type == WIRE_64_BITS ? 8 : 4);
    else
        cursor_fail(message);
    if (!field->number)
        cursor_fail(message);
    if (message->failed)
        return false;
    field->bytes = cursor_over(start, (size_t)(message->at - start));
    return true;
}

/* Stores the values of the fields numbered below `count`, with 0 for one that is absent. */
static inline bool field_values(struct cursor message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (struct field field; field_next(&message, &field);) {
        if (field.number < count)
            values[field.number] = field.value;
    }
    return !message.failed;
}
