#include "symbols/elf/references.h"

#include "symbols/elf/elf_file_private.h"

enum { REACH = 256 * 1024 };

/* Whether the four bytes at `at` are the operand. */
static bool x86_64_refers(const struct elf_file *file, uint64_t at, uint64_t function)
{
    const uint8_t *code = elf_file_bytes(file, at - 2, 2 + sizeof(int32_t));
    int32_t operand;
    if (!code)
        return false;
    memcpy(&operand, code + 2, sizeof(operand));
    if (at + sizeof(operand) + (uint64_t)(int64_t)operand == function) /* call, jmp or lea */
        return (code[1] & 0xfe) == 0xe8 || (code[0] == 0x8d && (code[1] & 0xc7) == 5);
    return file->header.e_type == ET_EXEC && (uint64_t)operand == function &&
           (code[1] & 0xf8) == 0xb8; /* mov */
}

static uint32_t word_in(const struct elf_file *file, uint64_t address)
{
    const void *bytes = elf_file_bytes(file, address, sizeof(uint32_t));
    struct cursor word = cursor_over(bytes, bytes ? sizeof(uint32_t) : 0);
    return cursor_u32(&word);
}

/* The signed distance that adr and adrp hold. */
static uint64_t adr_distance(uint32_t word)
{
    const uint64_t sign = 1 << 20;
    return (((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3)) ^ sign) - sign;
}

static bool arm64_refers(const struct elf_file *file, uint64_t at, uint64_t function)
{
    enum { FARTHEST_PAGE = 256 };
    uint32_t word = at % 4 ? 0 : word_in(file, at);
    if ((word & 0x7c000000) == 0x14000000) /* b or bl */
        return ((function - at) >> 2 & 0x3ffffff) == (word & 0x3ffffff);
    if ((word & 0x9f000000) == 0x10000000) /* adr */
        return at + adr_distance(word) == function;
    if ((word & 0xffc00000) != 0x91000000 || (word >> 10 & 0xfff) != (function & 0xfff))
        return false;
    /* This add takes its page from an adrp. */
    for (uint64_t before = at - 4; at - before <= FARTHEST_PAGE; before -= 4) {
        uint32_t page = word_in(file, before);
        if ((page & 0x9f00001f) == (0x90000000 | (word >> 5 & 31)))
            return (before >> 12) + adr_distance(page) == function >> 12;
    }
    return false;
}

uint64_t find_reference(const struct elf_file *file, uint64_t function)
{
    bool (*refers)(const struct elf_file *, uint64_t, uint64_t) =
        file->header.e_machine == EM_X86_64 ? x86_64_refers : arm64_refers;
    for (uint64_t back = 1; back < MIN(REACH, function); back++) {
        if (refers(file, function - back, function))
            return function - back;
    }
    for (uint64_t at = function; at < function + REACH; at++) {
        if (refers(file, at, function))
            return at;
    }
    return 0;
}
