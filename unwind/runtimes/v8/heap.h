/* Reads objects of V8's heap from a running process.
 *
 * A value is a small integer in the upper half of its word, or an object's address plus one. An
 * object starts with its map, which has its type. The collector may have moved or freed any object
 * by the time that it is read, so nothing is taken for what it should be without a look at its
 * type. */
#pragma once

#include "base/cursor.h"
#include "base/index.h"
#include "unwind/runtimes/v8/layout.h"
#include "unwind/snapshot.h"

struct v8_heap {
    struct memory_reader memory;
    struct v8_layout layout;
    struct {
        uint64_t map;
        int type;
    } types[64]; /* a cache */
};

static inline bool v8_is_object(uint64_t value)
{
    return value % 8 == 1 && value > 4096 && !(value >> 56);
}

static inline int32_t v8_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

enum { V8_NO_TYPE = -2 }; /* -1 is a type that this version lacks */

/* The start of an object. What lies beyond readable memory is zeros. */
struct v8_object {
    uint64_t value;
    int type;
    uint8_t bytes[96];
};

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t value);

static inline uint64_t v8_field(const struct v8_object *object, size_t offset)
{
    return word_at(object->bytes + offset, 0);
}

/* A word of an object of any size, or 0. */
uint64_t v8_read_field(const struct v8_heap *heap, uint64_t value, uint64_t offset);

/* Replaces `bytes` with `size` of an object's, or leaves it empty. */
MUST_CHECK struct error *v8_read_bytes(const struct v8_heap *heap, uint64_t value, size_t offset,
                                       size_t size, struct buffer *bytes);
/* The same for all of a byte array. `found` tells an empty one from something else. */
MUST_CHECK struct error *v8_read_byte_array(struct v8_heap *heap, uint64_t value,
                                            struct buffer *bytes, bool *found);

/* Words that were read on the way to some result, which holds for as long as they stay the same. */
struct v8_witnesses {
    struct memory_range places[12];
    uint8_t bytes[12 * sizeof(uint64_t)];
    uint8_t count, size;
};

/* `size` is at most a word's. */
void v8_add_witness(struct v8_witnesses *witnesses, const struct v8_object *object, size_t offset,
                    size_t size);

/* It takes one system call. */
bool v8_witnesses_agree(const struct v8_heap *heap, const struct v8_witnesses *witnesses);
