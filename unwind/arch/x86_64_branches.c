#include "unwind/arch/branches.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

/* Instructions have no fixed size, so code is read from the start of its function. */
struct sweep {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    const uint8_t *bytes;
    uint64_t next, end;
};

static void sweep_init(struct sweep *sweep, const struct elf_file *file, struct code_range code)
{
    ZydisDecoderInit(&sweep->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&sweep->decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    sweep->bytes = elf_file_bytes(file, code.start, code.end - code.start);
    sweep->next = code.start;
    sweep->end = code.end;
}

static bool sweep_next(struct sweep *sweep)
{
    if (!sweep->bytes || sweep->next == sweep->end ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&sweep->decoder, NULL, sweep->bytes,
                                                    sweep->end - sweep->next, &sweep->instruction)))
        return false;
    sweep->bytes += sweep->instruction.length;
    sweep->next += sweep->instruction.length;
    return true;
}

/* For the call or jump that was read last. */
static struct branch branch_of(const struct sweep *sweep)
{
    const ZydisDecodedInstructionRaw *raw = &sweep->instruction.raw;
    struct branch branch = {.kind = BRANCH_ANYWHERE, .last_byte = sweep->next - 1};
    if (raw->imm[0].is_relative) {
        branch.kind = BRANCH_DIRECT;
        branch.target = sweep->next + (uint64_t)raw->imm[0].value.s;
    } else if (raw->modrm.mod == 0 && raw->modrm.rm == 5) { /* offset(%rip) */
        branch.kind = BRANCH_BY_SLOT;
        branch.target = sweep->next + (uint64_t)raw->disp.value;
    }
    return branch;
}

struct branch arch_call_before(const struct function_bounds *bounds, uint64_t address)
{
    enum { LONGEST = 7, DIRECT_SIZE = 5, BY_SLOT_SIZE = 6 };
    const struct branch unknown = {.kind = BRANCH_ANYWHERE};
    const uint8_t *code = elf_file_bytes(bounds->file, address - LONGEST, LONGEST);
    if (!code)
        return unknown;
    const uint8_t *end = code + LONGEST;
    bool direct = end[-DIRECT_SIZE] == 0xe8;
    if (!direct && memcmp(end - BY_SLOT_SIZE, "\xff\x15", 2) != 0)
        return unknown;
    /* Some call ends here. If only one can, there is no need to read the whole function. */
    int readings = direct;
    for (int size = 2; size <= LONGEST; size++)
        readings += end[-size] == 0xff && (end[1 - size] >> 3 & 7) == 2;
    struct code_range function = {.start = address - (direct ? DIRECT_SIZE : BY_SLOT_SIZE)};
    if (readings > 1 && !function_bounds_find(bounds, address - 1, &function))
        return unknown;
    function.end = address;
    struct sweep sweep;
    sweep_init(&sweep, bounds->file, function);
    while (sweep_next(&sweep))
        continue;
    return sweep.next == address && sweep.instruction.mnemonic == ZYDIS_MNEMONIC_CALL
               ? branch_of(&sweep)
               : unknown;
}

/* A return after this is a jump, as in a retpoline. */
static bool sets_return_address(const ZydisDecodedInstruction *instruction)
{
    const ZydisDecodedInstructionRaw *raw = &instruction->raw;
    return instruction->mnemonic == ZYDIS_MNEMONIC_PUSH ||
           (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && instruction->opcode == 0x89 &&
            raw->modrm.mod == 0 && raw->modrm.rm == 4 && raw->sib.base == 4);
}

/* As the last instruction of a function, a call is one that does not return. */
static bool may_end_function(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET ||
           mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3;
}

struct error *arch_find_jumps(const struct elf_file *file, struct code_range code,
                              branch_vec *jumps)
{
    struct sweep sweep;
    sweep_init(&sweep, file, code);
    bool ended = false, returns_elsewhere = false;
    while (sweep_next(&sweep)) {
        ZydisMnemonic mnemonic = sweep.instruction.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_JMP ||
            (sweep.instruction.raw.imm[0].is_relative && mnemonic != ZYDIS_MNEMONIC_CALL)) {
            struct branch jump = branch_of(&sweep);
            if (jump.kind != BRANCH_DIRECT || jump.target < code.start || jump.target >= code.end)
                TRY(vec_push(jumps, jump));
        } else if (mnemonic == ZYDIS_MNEMONIC_RET && returns_elsewhere) {
            TRY(vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE}));
        }
        returns_elsewhere = sets_return_address(&sweep.instruction);
        ended = mnemonic == ZYDIS_MNEMONIC_NOP ? ended : may_end_function(mnemonic);
    }
    if (ended && sweep.next == code.end)
        return NULL;
    return vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE});
}

struct branch arch_veneer_jump(const struct elf_file *file, uint64_t address)
{
    return (struct branch){.kind = BRANCH_ANYWHERE};
}
#endif
