/* The stack as an unwinder reads it: the sample's copy, and beyond that its snapshot. */
#pragma once

#include "unwind/frames.h"
#include "unwind/snapshot.h"

struct stack_memory {
    struct memory_bytes copy;
    struct snapshot *snapshot; /* may be NULL */
    struct stack_demand beyond_copy;
    bool read_live; /* a word has come from the snapshot */
};

static inline bool stack_bytes_word(const struct memory_bytes *bytes, uint64_t address,
                                    uint64_t *word)
{
    uint64_t offset = address - bytes->start;
    if (offset >= bytes->size || bytes->size - offset < sizeof(*word))
        return false;
    memcpy(word, bytes->at + offset, sizeof(*word));
    return true;
}

bool stack_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word);

/* For a word that the walk cannot do without. */
static inline bool stack_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    return stack_bytes_word(&memory->copy, address, word) || stack_read_live(memory, address, word);
}

/* For a word that is only tried: its lack is no reason to read more next time. */
bool stack_peek(const struct stack_memory *memory, uint64_t address, uint64_t *word);
