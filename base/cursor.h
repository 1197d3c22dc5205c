/* The one bounds-checked reader of bytes. A read past the end gives zero and sets `failed`, which
 * stays set, so a parser checks once after a group of reads. Integers are little-endian. */
#pragma once

#include "base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "prof needs a little-endian machine");

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){start, start + size, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Returns the next `size` bytes, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_bytes(cursor,
                        __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return 0;
    }
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

/* LEB128. Up to eight bytes are taken at once, since a branch on their number is hard to predict.
 */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    if (cursor_left(cursor) >= sizeof(value)) {
        if (*cursor->at < 0x80)
            return *cursor->at++;
        uint64_t word;
        memcpy(&word, cursor->at, sizeof(word));
        uint64_t ends = ~word & UINT64_C(0x8080808080808080);
        if (ends) {
            cursor->at += __builtin_ctzll(ends) / 8 + 1;
            word &= ends ^ (ends - 1);
            word =
                (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
            word =
                (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
            return (word & UINT64_C(0x0fffffff)) | (word >> 32) << 28;
        }
    }
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A varint that must be at most `limit`. */
static inline uint64_t cursor_bounded(struct cursor *cursor, uint64_t limit)
{
    uint64_t value = cursor_varint(cursor);
    if (value <= limit)
        return value;
    cursor_fail(cursor);
    return 0;
}

/* A difference in zigzag form. Adding it to an unsigned value wraps to the right result. */
static inline uint64_t cursor_delta(struct cursor *cursor)
{
    uint64_t value = cursor_varint(cursor);
    return (value >> 1) ^ -(value & 1);
}

/* A NUL-terminated string; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));
    const char *text = cursor_bytes(cursor, nul ? (uint64_t)(nul - cursor->at) + 1 : UINT64_MAX);
    return text ? text : "";
}

/* One of an array of 64-bit words that may not be aligned. */
static inline uint64_t word_at(const void *words, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)words + index * sizeof(word), sizeof(word));
    return word;
}
