/* Reading arm64's instructions, each of which is one word. */
#pragma once

#include "symbols/elf/elf_file.h"

/* 0, which is no instruction, outside the file. */
static inline uint32_t instruction_at(const struct elf_file *file, uint64_t address)
{
    uint32_t word = 0;
    const void *bytes = elf_file_bytes(file, address, sizeof(word));
    if (bytes && address % sizeof(word) == 0)
        memcpy(&word, bytes, sizeof(word));
    return word;
}

/* bl, or blr with or without authentication. */
static inline bool is_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static inline int32_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
    int32_t field = (int32_t)(word >> low & ((1U << bits) - 1));
    return field >> (bits - 1) ? field - (1 << bits) : field;
}

/* 0 unless the instruction is bl. */
static inline uint64_t called_from(const struct elf_file *file, uint64_t address)
{
    uint32_t word = instruction_at(file, address);
    return (word & 0xfc000000) == 0x94000000
               ? address + (uint64_t)(int64_t)signed_field(word, 0, 26) * 4
               : 0;
}
