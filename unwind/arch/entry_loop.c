#include "unwind/arch/entry_loop.h"

#include <string.h>

#ifdef __x86_64__

#include <Zydis/Zydis.h>

bool jumps_to_own_start(const uint8_t *code, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                         &decoder, NULL, code + at, size - at, &instruction));) {
        at += instruction.length;
        if (instruction.raw.imm[0].is_relative && instruction.mnemonic != ZYDIS_MNEMONIC_CALL &&
            instruction.raw.imm[0].value.s == -(int64_t)at)
            return true;
    }
    return false;
}

#else

/* The distance in instructions is a signed field of `bits` bits from bit `lowest`. */
static int64_t distance_in(uint32_t word, unsigned lowest, unsigned bits)
{
    return (int32_t)(word << (32 - lowest - bits)) >> (32 - bits);
}

bool jumps_to_own_start(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t word;
        memcpy(&word, code + at, sizeof(word));
        int64_t distance = (word & 0xfc000000) == 0x14000000 ? distance_in(word, 0, 26) /* b */
                           : (word & 0xff000000) == 0x54000000
                               ? distance_in(word, 5, 19) /* b.cond */
                           : (word & 0x7e000000) == 0x34000000 ? distance_in(word, 5, 19) /* cbz */
                           : (word & 0x7e000000) == 0x36000000 ? distance_in(word, 5, 14) /* tbz */
                                                               : 1;
        if (distance * 4 == -(int64_t)at)
            return true;
    }
    return false;
}

#endif
