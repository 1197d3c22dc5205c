/* The stack as an unwinder reads it: the sample's copy, and beyond that, if there is a way to it,
 * the memory of the running thread. */
#pragma once

#include "base/vec.h"

struct stack_reader {
    /* Returns how many of the bytes it could read, from the first on. */
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
    uint8_t *window; /* of STACK_WINDOW bytes */
    uint64_t top;    /* where the last walk ended, or 0 */
};

enum { STACK_WINDOW = 1 << 20 };

struct stack_bytes {
    const uint8_t *at;
    uint64_t start;
    size_t size;
};

struct stack_memory {
    struct stack_bytes copy, live;
    const struct stack_reader *reader; /* may be NULL */
    bool left_copy;                    /* a word was wanted that the copy lacks */
};

static inline bool stack_bytes_word(const struct stack_bytes *bytes, uint64_t address,
                                    uint64_t *word)
{
    uint64_t offset = address - bytes->start;
    if (offset >= bytes->size || bytes->size - offset < sizeof(*word))
        return false;
    memcpy(word, bytes->at + offset, sizeof(*word));
    return true;
}

bool stack_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word);

static inline bool stack_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    return stack_bytes_word(&memory->copy, address, word) || stack_read_live(memory, address, word);
}
