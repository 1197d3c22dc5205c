#include "unwind/arch/x86_64_decode.h"

#ifdef __x86_64__
#include "base/cursor.h"

#include <Zydis/Zydis.h>

/* What follows an opcode. The lowest byte is the size of the opcode and its immediate. */
enum {
    KNOWN = 1,
    BYTE = 1 + KNOWN,
    WORD = 4 + KNOWN, /* an immediate of 32 bits, or of 16 after the operand-size prefix */
    ROLE_SHIFT = 8,
    HAS_MODRM = 1 << 15,
    MODRM = HAS_MODRM | KNOWN,
    MODRM_BYTE = HAS_MODRM | BYTE,
    MODRM_WORD = HAS_MODRM | WORD,
    SPECIAL_SHIFT = 16,
    SPECIAL = 0x38 << SPECIAL_SHIFT, /* the bits of the ModRM byte that choose the operation */
    ESCAPED = 256,                   /* added to an opcode that follows 0x0f */
};

#define AS(role) ((role) << ROLE_SHIFT)
#define ARITHMETIC(first)                                                                          \
    [(first)...(first) + 3] = MODRM, [(first) + 4] = BYTE, [(first) + 5] = WORD

/* clang-format off */
static const uint32_t forms[2 * ESCAPED] = {
    ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
    ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
    [0x50 ... 0x57] = KNOWN | AS(X86_SETS_TOP),                           /* push */
    [0x58 ... 0x5f] = KNOWN,                                          /* pop */
    [0x63] = MODRM, [0x69] = MODRM_WORD, [0x6b] = MODRM_BYTE,     /* movslq, imul */
    [0x70 ... 0x7f] = BYTE | AS(X86_MAY_JUMP),
    [0x80] = MODRM_BYTE, [0x81] = MODRM_WORD, [0x83] = MODRM_BYTE,
    [0x84 ... 0x8b] = MODRM, [0x8d] = MODRM,                          /* test, xchg, mov, lea */
    [0x98 ... 0x99] = KNOWN, [0xa8] = BYTE, [0xa9] = WORD,            /* cltq, cltd, test */
    [0xb0 ... 0xb7] = BYTE, [0xb8 ... 0xbf] = WORD,                   /* mov */
    [0xc0 ... 0xc1] = MODRM_BYTE, [0xd0 ... 0xd3] = MODRM,          /* shifts */
    [0xc3] = KNOWN | AS(X86_RETURN),
    [0xc6] = MODRM_BYTE | SPECIAL, [0xc7] = MODRM_WORD | SPECIAL, /* mov */
    [0xe8] = WORD | AS(X86_CALL), [0xe9] = WORD | AS(X86_JUMP), [0xeb] = BYTE | AS(X86_JUMP),
    [0xf6] = MODRM_BYTE | SPECIAL, [0xf7] = MODRM_WORD | SPECIAL, /* test, not, mul, div */

    [0x110 ... 0x111] = MODRM, [0x128 ... 0x129] = MODRM, [0x16e ... 0x16f] = MODRM, /* vector moves */
    [0x17e ... 0x17f] = MODRM, [0x1ef] = MODRM,                          /* more of them, pxor */
    [0x11f] = MODRM | AS(X86_NOP),
    [0x140 ... 0x14f] = MODRM, [0x190 ... 0x19f] = MODRM,                 /* cmov, set */
    [0x180 ... 0x18f] = WORD | AS(X86_MAY_JUMP),
    [0x1a3] = MODRM, [0x1af] = MODRM,                                   /* bt, imul */
    [0x1b6 ... 0x1b7] = MODRM, [0x1be ... 0x1bf] = MODRM,                 /* movz, movs */
};
/* clang-format on */

/* Of a ModRM byte with the SIB byte and the offset that it calls for, by its mode and its base. */
static const uint8_t operand_sizes[4][8] = {{1, 1, 1, 1, 2, 5, 1, 1},
                                            {2, 2, 2, 2, 3, 2, 2, 2},
                                            {5, 5, 5, 5, 6, 5, 5, 5},
                                            {1, 1, 1, 1, 1, 1, 1, 1}};

/* For the opcodes whose ModRM byte chooses another operation than the first. */
static unsigned amend(unsigned opcode, unsigned operation)
{
    return opcode >= 0xf6 && operation > 1 ? MODRM : 0;
}

static unsigned role_in(unsigned form)
{
    return form >> ROLE_SHIFT & 7;
}

/* After the operand-size prefix. */
static unsigned narrowed(unsigned form, bool wide)
{
    if (role_in(form) >= X86_CALL && role_in(form) <= X86_MAY_JUMP)
        return 0;
    return (uint8_t)form == WORD && !wide ? form - 2 : form;
}

/* The next instruction cannot be read before this one's size is known, and compiled code gives the
 * processor no way to predict its forms. So the size takes one load of the code, and each branch
 * tests for something rare. */
struct x86_instruction x86_decode_common(const uint8_t *bytes, size_t size)
{
    enum { LONGEST = 15 };
    if (size < LONGEST)
        return (struct x86_instruction){0};
    uint64_t start = word_at(bytes, 0);
    const bool narrow = (uint8_t)start == 0x66;
    if (__builtin_expect_with_probability(narrow, false, 0.99))
        start = word_at(bytes + 1, 0);
    const bool extended = (start & 0xf0) == 0x40;
    uint64_t word = start >> 8 * extended;
    const bool escaped = (uint8_t)word == 0x0f;
    word >>= 8 * escaped;
    const unsigned opcode = (uint8_t)word + ESCAPED * escaped, modrm = (uint8_t)(word >> 8);
    unsigned form = forms[opcode];
    if (form >> SPECIAL_SHIFT & modrm)
        form = amend(opcode, modrm >> 3 & 7);
    if (narrow)
        form = narrowed(form, (start & 0xf8) == 0x48);
    if ((start & 0xf8f8) == 0xb848) /* movabs */
        form += 4;
    if (!form || ((word & 0xc0ff) == 0xc08d && !escaped)) /* lea of a register */
        return (struct x86_instruction){0};
    if ((word & 0x07c7ff) == 0x040489 && !escaped) /* mov to (%rsp) */
        form |= AS(X86_SETS_TOP);

    const bool has_no_base = (word & 0x07c700) == 0x050400;
    const unsigned operand = operand_sizes[modrm >> 6][modrm & 7] + 4 * has_no_base;
    const unsigned if_modrm = -(unsigned)((form & HAS_MODRM) != 0);
    return (struct x86_instruction){
        .size = (uint8_t)(narrow + extended + escaped + form + (operand & if_modrm)),
        .role = (uint8_t)role_in(form),
        .branch = BRANCH_DIRECT,
        .distance = (uint8_t)form == BYTE ? (int8_t)modrm : (int32_t)(word >> 8),
    };
}

uint16_t x86_may_write(const uint8_t *bytes)
{
    enum { RAX = 1 << 0, RDX = 1 << 2, RSP = 1 << 4 };
    bytes += *bytes == 0x66;
    const unsigned rex = (*bytes & 0xf0) == 0x40 ? *bytes++ : 0;
    const bool escaped = *bytes == 0x0f;
    const unsigned opcode = bytes[escaped] + ESCAPED * escaped, modrm = bytes[escaped + 1];
    const unsigned high = rex & 1 ? 8 : 0;
    unsigned written = RAX | RDX;
    if (opcode >= 0x50 && opcode <= 0x5f)
        written |= RSP;
    if (!(forms[opcode] & HAS_MODRM))
        written |= 1U << (high + (opcode & 7));
    else
        written |= 1U << ((rex & 4 ? 8 : 0) + (modrm >> 3 & 7)) |
                   (modrm >> 6 == 3 ? 1U << (high + (modrm & 7)) : 0);
    /* Without a REX prefix, the bytes 4 to 7 are parts of the first four registers. */
    return (uint16_t)(written | (rex ? 0 : written >> 4 & 0xf));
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

struct x86_instruction x86_decode_any(const uint8_t *bytes, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
        return (struct x86_instruction){0};
    const ZydisDecodedInstructionRaw *raw = &decoded.raw;
    struct x86_instruction instruction = {
        .size = decoded.length, .role = (uint8_t)role_of(&decoded), .branch = BRANCH_ANYWHERE};
    if (raw->imm[0].is_relative) {
        instruction.branch = BRANCH_DIRECT;
        instruction.distance = (int32_t)raw->imm[0].value.s;
    } else if (raw->modrm.mod == 0 && raw->modrm.rm == 5) { /* offset(%rip) */
        instruction.branch = BRANCH_BY_SLOT;
        instruction.distance = (int32_t)raw->disp.value;
    }
    return instruction;
}
#endif
