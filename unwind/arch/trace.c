#include "unwind/arch/trace.h"

#include "base/util.h"

#include <stdlib.h>
#include <sys/param.h>

static const struct term unknown = {.base = TRACED_UNKNOWN};

void trace_init(struct trace *trace)
{
    *trace = (struct trace){.last_popped = TRACED_UNKNOWN};
    for (size_t number = 0; number < TRACED_REGISTERS; number++)
        trace->registers[number].base = (uint8_t)number;
}

struct term term_plus(struct term term, int64_t offset)
{
    enum { LARGEST = 1 << 24 };
    int32_t *last = &term.offsets[term.loads];
    if (term.base == TRACED_UNKNOWN || offset < -LARGEST || offset > LARGEST ||
        llabs(*last + offset) > LARGEST)
        return unknown;
    *last += (int32_t)offset;
    return term;
}

static size_t find_store(const struct trace *trace, struct term address)
{
    for (size_t at = 0; at < trace->store_count; at++) {
        const struct term *stored = &trace->stores[at].address;
        if (stored->base == address.base && stored->loads == address.loads &&
            memcmp(stored->offsets, address.offsets, sizeof(address.offsets)) == 0)
            return at;
    }
    return trace->store_count;
}

struct term trace_load(const struct trace *trace, struct term address)
{
    size_t at = find_store(trace, address);
    if (at < trace->store_count)
        return trace->stores[at].value;
    if (address.base >= TRACED_REGISTERS || address.loads == MOST_LOADS)
        return unknown;
    address.loads++;
    return address;
}

#ifdef __x86_64__

#include <Zydis/Zydis.h>

const bool arch_can_trace = true;

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static void store(struct trace *trace, struct term address, struct term value)
{
    size_t at = find_store(trace, address);
    if (address.base == TRACED_UNKNOWN || at == MOST_STORES)
        return;
    trace->stores[at] = (struct traced_store){.address = address, .value = value};
    trace->store_count = MAX(trace->store_count, at + 1);
}

/* Of a whole 64-bit register. */
static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    bool general = name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
    return general ? numbers[name - ZYDIS_REGISTER_RAX] : TRACED_UNKNOWN;
}

static uint8_t register_in(const ZydisDecodedOperand *operand)
{
    bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
    return is_register ? number_of(operand->reg.value) : TRACED_UNKNOWN;
}

static struct term held_in(const struct trace *trace, uint8_t number)
{
    return number == TRACED_UNKNOWN ? unknown : trace->registers[number];
}

static struct term address_of(const struct trace *trace, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return unknown;
    return term_plus(held_in(trace, number_of(operand->mem.base)), operand->mem.disp.value);
}

static struct term value_of(const struct trace *trace, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY
               ? trace_load(trace, address_of(trace, operand))
               : held_in(trace, register_in(operand));
}

static struct term pop(struct trace *trace)
{
    struct term *sp = &trace->registers[TRACED_SP], value = trace_load(trace, *sp);
    *sp = term_plus(*sp, 8);
    return value;
}

/* What the instruction leaves in its first operand. */
static struct term result_of(const struct decoded *decoded, const struct trace *trace)
{
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    bool constant = decoded->instruction.operand_count > 1 &&
                    from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.s >= INT32_MIN &&
                    from->imm.value.s <= INT32_MAX;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return value_of(trace, from);
    case ZYDIS_MNEMONIC_LEA:
        return address_of(trace, from);
    case ZYDIS_MNEMONIC_ADD:
        return constant ? term_plus(value_of(trace, to), from->imm.value.s) : unknown;
    case ZYDIS_MNEMONIC_SUB:
        return constant ? term_plus(value_of(trace, to), -from->imm.value.s) : unknown;
    case ZYDIS_MNEMONIC_AND:
        return register_in(to) == TRACED_SP ? (struct term){.base = TRACED_ALIGNED} : unknown;
    default:
        return unknown;
    }
}

static void execute(const struct decoded *decoded, struct trace *trace)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    struct term *sp = &trace->registers[TRACED_SP], value;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_RET:
        return;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        value = value_of(trace, first);
        *sp = term_plus(*sp, -8);
        store(trace, *sp, value);
        return;
    case ZYDIS_MNEMONIC_LEAVE:
        *sp = trace->registers[TRACED_FP];
        trace->registers[TRACED_FP] = pop(trace);
        trace->last_popped = TRACED_FP;
        return;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        value = pop(trace);
        trace->last_popped = register_in(first);
        if (trace->last_popped != TRACED_UNKNOWN)
            trace->registers[trace->last_popped] = value;
        return;
    default:
        break;
    }
    value = result_of(decoded, trace);
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *to = &decoded->operands[i];
        if (!(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (to->type == ZYDIS_OPERAND_TYPE_MEMORY && to->mem.base == ZYDIS_REGISTER_RSP &&
            decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOV)
            store(trace, address_of(trace, to), value);
        if (to->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        uint8_t number =
            number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, to->reg.value));
        if (number != TRACED_UNKNOWN)
            trace->registers[number] = i == 0 && to->size == 64 ? value : unknown;
    }
}

static enum traced_kind kind_of(const struct decoded *decoded)
{
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return TRACED_CALL;
    case ZYDIS_MNEMONIC_RET:
        return TRACED_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return TRACED_JUMP;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2:
        return TRACED_TRAP;
    case ZYDIS_MNEMONIC_LEAVE:
        return TRACED_UNLINKS;
    case ZYDIS_MNEMONIC_MOV:
        return register_in(&decoded->operands[0]) == TRACED_FP &&
                       register_in(&decoded->operands[1]) == TRACED_SP
                   ? TRACED_LINKS
                   : TRACED_OTHER;
    default:
        return decoded->instruction.meta.category == ZYDIS_CATEGORY_COND_BR ? TRACED_BRANCH
                                                                            : TRACED_OTHER;
    }
}

static bool decode(const uint8_t *bytes, size_t size, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands));
}

static uint32_t bit_of(ZydisRegister name)
{
    uint8_t number = number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
    return name == ZYDIS_REGISTER_RFLAGS ? USE_FLAGS : number == TRACED_UNKNOWN ? 0 : 1U << number;
}

struct register_use arch_register_use(const uint8_t *bytes, size_t size)
{
    struct decoded decoded;
    struct register_use use = {0};
    if (!decode(bytes, size, &decoded))
        return use;
    const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    for (size_t i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && mnemonic == ZYDIS_MNEMONIC_LEA)
            use.reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            use.writes |= bit_of(operand->reg.value);
        if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
            !(i && mnemonic == ZYDIS_MNEMONIC_CMP))
            use.reads |= bit_of(operand->reg.value);
    }
    if (mnemonic == ZYDIS_MNEMONIC_XOR && decoded.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        use.reads == bit_of(decoded.operands[1].reg.value))
        use.reads = 0;
    return use;
}

bool arch_trace(struct trace *trace, const uint8_t *bytes, size_t size, uint64_t address,
                struct traced_instruction *instruction)
{
    struct decoded decoded;
    if (!decode(bytes, size, &decoded))
        return false;
    *instruction = (struct traced_instruction){.kind = kind_of(&decoded),
                                               .next = address + decoded.instruction.length,
                                               .target_register = TRACED_UNKNOWN};
    if (instruction->kind == TRACED_JUMP || instruction->kind == TRACED_BRANCH) {
        instruction->target_register = register_in(&decoded.operands[0]);
        if (decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            instruction->target = instruction->next + decoded.operands[0].imm.value.u;
    } else if (trace) {
        execute(&decoded, trace);
    }
    return true;
}

#else

const bool arch_can_trace = false;

struct register_use arch_register_use(const uint8_t *bytes, size_t size)
{
    return (struct register_use){0};
}

bool arch_trace(struct trace *trace, const uint8_t *bytes, size_t size, uint64_t address,
                struct traced_instruction *instruction)
{
    return false;
}

#endif
