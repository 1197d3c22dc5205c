#include "unwind/arch/x86_64_decode.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

/* What follows an opcode. The lowest bits are its role. */
enum {
    ROLE = 7,
    KNOWN = 1 << 3,
    MODRM = 1 << 4 | KNOWN,
    BYTE = 1 << 5 | KNOWN,
    WORD = 1 << 6 | KNOWN, /* an immediate of 32 bits, or of 16 after the operand-size prefix */
    SPECIAL = 1 << 7,      /* see amend() */
};

#define ARITHMETIC(first)                                                                          \
    [(first)...(first) + 3] = MODRM, [(first) + 4] = BYTE, [(first) + 5] = WORD

/* clang-format off */
static const uint8_t one_byte[256] = {
    ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
    ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
    [0x50 ... 0x57] = KNOWN | X86_SETS_TOP,                           /* push */
    [0x58 ... 0x5f] = KNOWN,                                          /* pop */
    [0x63] = MODRM, [0x69] = MODRM | WORD, [0x6b] = MODRM | BYTE,     /* movslq, imul */
    [0x70 ... 0x7f] = BYTE | X86_MAY_JUMP,
    [0x80] = MODRM | BYTE, [0x81] = MODRM | WORD, [0x83] = MODRM | BYTE,
    [0x84 ... 0x8b] = MODRM, [0x8d] = MODRM,                          /* test, xchg, mov, lea */
    [0x98 ... 0x99] = KNOWN, [0xa8] = BYTE, [0xa9] = WORD,            /* cltq, cltd, test */
    [0xb0 ... 0xb7] = BYTE, [0xb8 ... 0xbf] = WORD,                   /* mov */
    [0xc0 ... 0xc1] = MODRM | BYTE, [0xd0 ... 0xd3] = MODRM,          /* shifts */
    [0xc3] = KNOWN | X86_RETURN,
    [0xc6] = MODRM | BYTE | SPECIAL, [0xc7] = MODRM | WORD | SPECIAL, /* mov */
    [0xe8] = WORD | X86_CALL, [0xe9] = WORD | X86_JUMP, [0xeb] = BYTE | X86_JUMP,
    [0xf6] = MODRM | BYTE | SPECIAL, [0xf7] = MODRM | WORD | SPECIAL, /* test, not, mul, div */
};

static const uint8_t after_0f[256] = {
    [0x10 ... 0x11] = MODRM, [0x28 ... 0x29] = MODRM, [0x6e ... 0x6f] = MODRM, /* vector moves */
    [0x7e ... 0x7f] = MODRM, [0xef] = MODRM,                          /* more of them, pxor */
    [0x1f] = MODRM | X86_NOP,
    [0x40 ... 0x4f] = MODRM, [0x90 ... 0x9f] = MODRM,                 /* cmov, set */
    [0x80 ... 0x8f] = WORD | X86_MAY_JUMP,
    [0xa3] = MODRM, [0xaf] = MODRM,                                   /* bt, imul */
    [0xb6 ... 0xb7] = MODRM, [0xbe ... 0xbf] = MODRM,                 /* movz, movs */
};
/* clang-format on */

/* For the opcodes whose ModRM byte chooses the operation. */
static unsigned amend(unsigned form, unsigned opcode, unsigned operation)
{
    if (operation == 0)
        return form;
    return opcode >= 0xf6 && operation > 1 ? MODRM : 0;
}

static bool has(unsigned form, unsigned part)
{
    return (form & part) == part;
}

/* Compiled code gives the processor no way to predict its forms, so this avoids branches. */
bool x86_decode_common(const uint8_t *bytes, size_t size, struct x86_instruction *instruction)
{
    enum { LONGEST = 15 };
    if (size < LONGEST)
        return false;
    const bool narrow = bytes[0] == 0x66;
    const uint8_t *at = bytes + narrow;
    const bool wide = (*at & 0xf8) == 0x48;
    at += (*at & 0xf0) == 0x40;
    const bool escaped = *at == 0x0f;
    at += escaped;
    const unsigned opcode = at[0] | escaped << 8, mode = at[1] >> 6, rm = at[1] & 7;
    unsigned form = (escaped ? after_0f : one_byte)[at[0]];
    if (form & SPECIAL)
        form = amend(form, opcode, at[1] >> 3 & 7);
    unsigned role = form & ROLE;
    const bool branches = (role >= X86_CALL) & (role <= X86_MAY_JUMP);
    if ((form == 0) | (narrow & branches) | ((opcode == 0x8d) & (mode == 3)))
        return false;

    const bool indexed = (rm == 4) & (mode != 3);
    const unsigned base = indexed ? at[2] & 7 : rm;
    const unsigned offset = (mode == 1) + 4 * ((mode == 2) | ((mode == 0) & (base == 5)));
    const unsigned word = 4 - 2 * (narrow & !wide) + 4 * (wide & (opcode >> 3 == 0xb8 >> 3));
    int32_t distance;
    memcpy(&distance, at + 1, sizeof(distance));
    if ((opcode == 0x89) & (mode == 0) & indexed & (base == 4))
        role = X86_SETS_TOP;
    *instruction = (struct x86_instruction){
        .size = (uint8_t)(at + 1 - bytes + has(form, MODRM) * (1 + indexed + offset) +
                          has(form, BYTE) + has(form, WORD) * word),
        .role = (uint8_t)role,
        .branch = BRANCH_DIRECT,
        .distance = has(form, BYTE) ? (int8_t)distance : distance,
    };
    return true;
}

static enum x86_role role_of(const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return X86_NOP;
    case ZYDIS_MNEMONIC_PUSH:
        return X86_SETS_TOP;
    case ZYDIS_MNEMONIC_MOV:
        return decoded->opcode == 0x89 && raw->modrm.mod == 0 && raw->modrm.rm == 4 &&
                       raw->sib.base == 4
                   ? X86_SETS_TOP
                   : X86_OTHER;
    case ZYDIS_MNEMONIC_CALL:
        return X86_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return X86_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return X86_RETURN;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return X86_TRAP;
    default:
        return raw->imm[0].is_relative ? X86_MAY_JUMP : X86_OTHER;
    }
}

bool x86_decode_any(const uint8_t *bytes, size_t size, struct x86_instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
        return false;
    const ZydisDecodedInstructionRaw *raw = &decoded.raw;
    *instruction = (struct x86_instruction){
        .size = decoded.length, .role = (uint8_t)role_of(&decoded), .branch = BRANCH_ANYWHERE};
    if (raw->imm[0].is_relative) {
        instruction->branch = BRANCH_DIRECT;
        instruction->distance = (int32_t)raw->imm[0].value.s;
    } else if (raw->modrm.mod == 0 && raw->modrm.rm == 5) { /* offset(%rip) */
        instruction->branch = BRANCH_BY_SLOT;
        instruction->distance = (int32_t)raw->disp.value;
    }
    return true;
}
#endif
