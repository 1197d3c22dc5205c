#include "analysis/disassembly/disassemble.h"

#include "analysis/disassembly/x86_spelling.h"
#include "base/parse.h"
#include "base/text.h"

#include <dlfcn.h>
#include <elf.h>

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>

struct disassembler {
    /* Leaves `decoded` alone if the bytes are no instruction. */
    void (*decode)(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t address,
                   struct decoded *decoded);
    size_t least_size;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    csh handle;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_free) *release;
    __typeof__(cs_close) *close;
};

static void decode_x86(struct disassembler *self, const uint8_t *bytes, size_t size,
                       uint64_t address, struct decoded *decoded)
{
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&self->decoder, bytes, size, &instruction, operands)))
        return;
    decoded->size = instruction.length;
    decoded->calls = instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    x86_spell(&self->formatter, &instruction, operands, address, decoded->text,
              sizeof(decoded->text));
    if (instruction.operand_count_visible && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        operands[0].imm.is_relative)
        decoded->target = address + instruction.length + operands[0].imm.value.u;
}

static struct error *open_x86(struct disassembler *self, bool intel_syntax)
{
    ZydisDecoderInit(&self->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    x86_formatter_init(&self->formatter, intel_syntax);
    self->decode = decode_x86;
    self->least_size = 1;
    return NULL;
}

static bool is_direct_branch(const char *mnemonic)
{
    return strcmp(mnemonic, "b") == 0 || strcmp(mnemonic, "bl") == 0 ||
           starts_with(mnemonic, "b.") || starts_with(mnemonic, "cb") ||
           strcmp(mnemonic, "tbz") == 0 || strcmp(mnemonic, "tbnz") == 0;
}

static void decode_arm64(struct disassembler *self, const uint8_t *bytes, size_t size,
                         uint64_t address, struct decoded *decoded)
{
    cs_insn *instruction;
    if (self->disasm(self->handle, bytes, size, address, 1, &instruction) != 1)
        return;
    snprintf(decoded->text, sizeof(decoded->text), "%.30s%s%.120s", instruction->mnemonic,
             *instruction->op_str ? " " : "", instruction->op_str);
    const char *last = strrchr(instruction->op_str, '#');
    if (last && is_direct_branch(instruction->mnemonic) && !parse_u64(last + 1, &decoded->target))
        decoded->target = 0;
    decoded->calls = strcmp(instruction->mnemonic, "bl") == 0;
    self->release(instruction, 1);
}

static struct error *open_arm64(struct disassembler *self)
{
    char name[32];
    snprintf(name, sizeof(name), "libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(name, RTLD_LAZY);
    __typeof__(cs_open) *open_handle = library ? dlsym(library, "cs_open") : NULL;
    if (!open_handle || !(self->disasm = dlsym(library, "cs_disasm")) ||
        !(self->release = dlsym(library, "cs_free")) ||
        !(self->close = dlsym(library, "cs_close")) ||
        open_handle(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &self->handle) != CS_ERR_OK)
        return error_new(ERROR_UNSUPPORTED,
                         "cannot load %s, which decodes arm64\nInstall libcapstone%d.", name,
                         CS_API_MAJOR);
    self->decode = decode_arm64;
    self->least_size = 4;
    return NULL;
}

struct error *disassembler_create(unsigned machine, bool intel_syntax,
                                  struct disassembler **disassembler)
{
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return error_new(ERROR_UNSUPPORTED, "prof decodes only x86-64 and arm64");
    AUTO_FREE struct disassembler *self = calloc(1, sizeof(*self));
    TRY_ALLOC(self);
    TRY(machine == EM_X86_64 ? open_x86(self, intel_syntax) : open_arm64(self));
    *disassembler = TAKE(self);
    return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
    if (disassembler && disassembler->handle)
        disassembler->close(&disassembler->handle);
    free(disassembler);
}

void disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                 uint64_t address, struct decoded *decoded)
{
    *decoded = (struct decoded){MIN(disassembler->least_size, size), 0, "(unknown)"};
    disassembler->decode(disassembler, bytes, size, address, decoded);
}

bool x86_instruction_starts_at(const uint8_t *bytes, size_t size, size_t offset)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction one;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t at = 0;
    while (at < offset) {
        const ZyanStatus status =
            ZydisDecoderDecodeInstruction(&decoder, NULL, bytes + at, size - at, &one);
        at += ZYAN_SUCCESS(status) ? one.length : 1;
    }
    return at == offset;
}
