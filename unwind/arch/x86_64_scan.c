/* A rule for code without tables: follow the instructions to a return, noting what they do to sp
 * and fp. A call is taken to return, so one that does not can mislead; the result is a guess. */
#include "unwind/arch/arch.h"

#ifdef __x86_64__

#include "unwind/arch/x86_64_decode.h"

#include <Zydis/Zydis.h>

enum { MOST_INSTRUCTIONS = 2000, MOST_BRANCHES = 128, LARGEST_FRAME = 1 << 28 };

/* Of each general register in the order of Zydis, its number. */
static const uint8_t in_dwarf[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* A register's value: what sp, fp or another was at the start, plus an offset. */
struct value {
    enum rule_kind base; /* RULE_NONE if unknown */
    uint8_t other;       /* with RULE_COMPUTED, that register's number in Zydis */
    int64_t offset;
};

struct path {
    uint64_t address;
    struct value sp, fp;
    struct value fp_slot;   /* where fp was last loaded from */
    struct value fp_pushed; /* where the path itself saved fp */
    bool fp_lost;           /* fp is neither the first value, nor loaded from `fp_slot` */
    bool called;
    uint16_t written; /* the general registers, by that number */
};

struct scan {
    const struct instructions *code;
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct path pending[MOST_BRANCHES], deferred[MOST_BRANCHES];
    uint64_t targets[MOST_BRANCHES];
    bool hurries; /* it takes branches forwards, and leaves the paths with calls to the end */
    size_t pending_count, deferred_count, target_count, steps;
};

/* Zeroing its arrays would take longer than most scans do. */
static void scan_init(struct scan *scan, const struct instructions *code)
{
    scan->code = code;
    scan->hurries = false;
    scan->pending_count = scan->deferred_count = scan->target_count = scan->steps = 0;
    ZydisDecoderInit(&scan->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static bool decode(struct scan *scan, uint64_t address)
{
    size_t size = ZYDIS_MAX_INSTRUCTION_LENGTH;
    const void *code = instruction_bytes(scan->code, address, size);
    return code && scan->steps++ < MOST_INSTRUCTIONS &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&scan->decoder, code, size, &scan->instruction,
                                               scan->operands));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
               wanted;
}

static bool writes(const struct scan *scan, ZydisRegister wanted)
{
    for (size_t i = 0; i < scan->instruction.operand_count; i++) {
        if (is_register(&scan->operands[i], wanted) &&
            scan->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return true;
    }
    return false;
}

static bool is_general(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15;
}

static void note_writes(const struct scan *scan, struct path *path)
{
    for (size_t i = 0; i < scan->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &scan->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (is_general(whole))
            path->written |= (uint16_t)(1U << (whole - ZYDIS_REGISTER_RAX));
    }
}

/* Assembly that aligns its stack may keep the old sp in any register. */
static struct value plus(const struct path *path, ZydisRegister base, int64_t offset)
{
    struct value value = base == ZYDIS_REGISTER_RSP   ? path->sp
                         : base == ZYDIS_REGISTER_RBP ? path->fp
                                                      : (struct value){RULE_NONE};
    const uint8_t other = (uint8_t)(base - ZYDIS_REGISTER_RAX);
    if (is_general(base) && base != ZYDIS_REGISTER_RSP && base != ZYDIS_REGISTER_RBP &&
        !path->called && !(path->written >> other & 1))
        value = (struct value){.base = RULE_COMPUTED, .other = other};
    value.offset += offset;
    return value;
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return (struct value){RULE_NONE};
    return plus(path, operand->mem.base, operand->mem.disp.value);
}

/* What the instruction leaves in its first operand, a register. */
static struct value result_of(const struct scan *scan, const struct path *path)
{
    const ZydisDecodedOperand *to = &scan->operands[0], *from = &scan->operands[1];
    ZydisMnemonic mnemonic = scan->instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_LEA)
        return address_of(path, from);
    if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return plus(path, from->reg.value, 0);
    if (mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return plus(path, to->reg.value, from->imm.value.s);
    if (mnemonic == ZYDIS_MNEMONIC_SUB && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return plus(path, to->reg.value, -from->imm.value.s);
    return (struct value){RULE_NONE};
}

static void load_fp(struct path *path, struct value slot)
{
    bool own = slot.base == path->fp_pushed.base && slot.offset == path->fp_pushed.offset;
    path->fp = (struct value){RULE_NONE};
    path->fp_slot = own ? path->fp : slot;
    path->fp_lost = slot.base == RULE_NONE;
}

static void execute(const struct scan *scan, struct path *path)
{
    bool on_fp = scan->instruction.operand_count_visible &&
                 is_register(&scan->operands[0], ZYDIS_REGISTER_RBP);
    switch (scan->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        path->called = true;
        return;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        path->sp.offset -= 8;
        if (on_fp && path->fp_pushed.base == RULE_NONE)
            path->fp_pushed = path->sp;
        return;
    case ZYDIS_MNEMONIC_LEAVE:
        path->sp = path->fp;
        on_fp = true;
        /* fall through */
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        if (on_fp)
            load_fp(path, path->sp);
        path->sp.offset += 8;
        return;
    default:
        break;
    }
    if (writes(scan, ZYDIS_REGISTER_RSP))
        path->sp = result_of(scan, path);
    if (!writes(scan, ZYDIS_REGISTER_RBP))
        return;
    if (scan->instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
        scan->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY) {
        load_fp(path, address_of(path, &scan->operands[1]));
    } else {
        const struct value fp = result_of(scan, path);
        path->fp_lost |=
            fp.base != RULE_FROM_FP || fp.offset; /* Mono pads with lea 0(%rbp), %rbp */
        path->fp = fp;
    }
}

static bool rule_at_return(const struct path *path, struct rule *rule)
{
    struct value sp = path->sp, slot = path->fp_slot;
    if (sp.base == RULE_NONE || sp.offset < 0 || sp.offset > LARGEST_FRAME || path->fp_lost)
        return false;
    *rule = (struct rule){sp.base, .cfa_offset = (int32_t)sp.offset + 8, .return_offset = -8};
    rule->base = sp.base == RULE_COMPUTED ? in_dwarf[sp.other] : 0;
    if (slot.base != RULE_NONE && slot.other != sp.other)
        return false;
    if (slot.base == sp.base && slot.offset >= 0 && slot.offset < sp.offset)
        rule->fp_offset = (int32_t)slot.offset - rule->cfa_offset;
    return slot.base == RULE_NONE || slot.base == sp.base;
}

/* Where `own` takes the branch, the other way waits.
 */
static void branch(struct scan *scan, struct path *own, bool is_conditional)
{
    struct path path = *own;
    path.address += (uint64_t)scan->operands[0].imm.value.s;
    for (size_t i = 0; i < scan->target_count; i++) {
        if (scan->targets[i] == path.address)
            return;
    }
    if (scan->target_count == MOST_BRANCHES)
        return;
    scan->targets[scan->target_count++] = path.address;
    const bool takes_it = scan->hurries && is_conditional && path.address > own->address;
    scan->pending[scan->pending_count++] = takes_it ? *own : path;
    *own = takes_it ? path : *own;
}

static bool traps(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* Most instructions can be seen to change nothing that the path still tracks, without Zydis. */
static void skip_plain(struct scan *scan, struct path *path, bool *after_call)
{
    enum { SP_AND_FP = 1 << 4 | 1 << 5 };
    const uint16_t tracked = SP_AND_FP | (path->called ? 0 : (uint16_t)~path->written);
    for (; scan->steps < MOST_INSTRUCTIONS; scan->steps++) {
        const size_t size = ZYDIS_MAX_INSTRUCTION_LENGTH;
        const uint8_t *code = instruction_bytes(scan->code, path->address, size);
        const struct x86_instruction plain = x86_decode_common(code, code ? size : 0);
        if (!plain.size || plain.role > X86_SETS_TOP || x86_may_write(code) & tracked)
            return;
        path->address += plain.size;
        *after_call &= plain.role == X86_NOP;
    }
}

/* Whether the jump that has just been decoded, and ends at `end`, goes through a switch's table:
 * one of addresses, or one of offsets that an instruction shortly before has added up. */
static bool is_switch(const struct scan *scan, uint64_t end)
{
    enum { NEAR = 12 };
    const ZydisDecodedOperand *target = &scan->operands[0];
    if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return target->mem.base == ZYDIS_REGISTER_NONE && target->mem.scale == 8;
    const unsigned number = target->reg.value - ZYDIS_REGISTER_RAX;
    const uint8_t *before =
        instruction_bytes(scan->code, end - scan->instruction.length - NEAR, NEAR);
    for (size_t i = 0; before && i + 3 <= NEAR; i++) {
        if ((before[i] & 0xfb) == (0x48 | number >> 3) && before[i + 1] == 0x01 &&
            (before[i + 2] & 0xc7) == (0xc0 | (number & 7)))
            return true;
    }
    return false;
}

/* Follows a path to its end, and returns whether that is a return. */
static bool follow(struct scan *scan, struct path *path)
{
    for (bool after_call = false;;) {
        skip_plain(scan, path, &after_call);
        if (!decode(scan, path->address))
            return false;
        const ZydisDecodedInstruction *instruction = &scan->instruction;
        ZydisInstructionCategory category = instruction->meta.category;
        ZydisMnemonic mnemonic = instruction->mnemonic;
        path->address += instruction->length;
        if (category == ZYDIS_CATEGORY_RET)
            return true;
        /* Padding or a prologue after a call is the next function: the call does not return. */
        if (traps(mnemonic) ||
            (after_call && (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_ENDBR64)))
            return false;
        bool jumps = category == ZYDIS_CATEGORY_UNCOND_BR;
        /* Generated code follows no convention that would tell a tail call from a dispatch. */
        if (jumps && scan->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && !scan->code->file)
            return false;
        const bool is_past_epilogue = path->sp.base == RULE_FROM_SP && path->sp.offset > 0;
        /* One of its cases usually follows; or else the next function, as after a call. */
        if (jumps && scan->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && !is_past_epilogue &&
            is_switch(scan, path->address)) {
            after_call = path->called = true;
            continue;
        }
        if (jumps && scan->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            /* After an epilogue or through the GOT it is a tail call, and otherwise perhaps a
             * computed goto. */
            return is_past_epilogue || (scan->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                        scan->operands[0].mem.base == ZYDIS_REGISTER_RIP);
        if (jumps || category == ZYDIS_CATEGORY_COND_BR)
            branch(scan, path, !jumps);
        if (jumps)
            return false;
        if (scan->hurries && mnemonic == ZYDIS_MNEMONIC_CALL && !path->called &&
            scan->deferred_count < MOST_BRANCHES) {
            path->address -= instruction->length;
            path->called = true;
            scan->deferred[scan->deferred_count++] = *path;
            return false;
        }
        execute(scan, path);
        note_writes(scan, path);
        after_call =
            mnemonic == ZYDIS_MNEMONIC_CALL || (after_call && mnemonic == ZYDIS_MNEMONIC_NOP);
    }
}

/* Compilers mix other work into a prologue, and may put an early return before it. So this reads
 * straight on, and takes it to be over at the first call, jump or return with fp set. */
bool arch_fp_above_sp(const struct elf_file *file, uint64_t start, int32_t *distance)
{
    enum { LONGEST_PROLOGUE = 200 };
    const struct instructions code = {.file = file};
    struct scan scan;
    scan_init(&scan, &code);
    struct path path = {start, {RULE_FROM_SP}, {RULE_FROM_FP}};
    *distance = -1;
    while (scan.steps < LONGEST_PROLOGUE && path.sp.base == RULE_FROM_SP &&
           decode(&scan, path.address)) {
        ZydisInstructionCategory category = scan.instruction.meta.category;
        if (*distance >= 0 && (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
                               category == ZYDIS_CATEGORY_UNCOND_BR))
            break;
        path.address += scan.instruction.length;
        execute(&scan, &path);
        if (path.fp.base == RULE_FROM_SP && path.sp.base == RULE_FROM_SP)
            *distance =
                (int32_t)MAX(*distance, MIN(path.fp.offset - path.sp.offset, LARGEST_FRAME));
    }
    return *distance >= 0;
}

static bool scan_once(const struct instructions *code, uint64_t address, bool hurries,
                      struct rule *rule)
{
    struct scan scan;
    scan_init(&scan, code);
    scan.hurries = hurries;
    scan.pending[scan.pending_count++] = (struct path){address, {RULE_FROM_SP}, {RULE_FROM_FP}};
    /* A path without calls settles it. Of the others, one that has run into the next function
     * misses the end of this frame, so the largest frame wins. */
    *rule = (struct rule){RULE_NONE};
    while (scan.pending_count || scan.deferred_count) {
        struct path path = scan.pending_count ? scan.pending[--scan.pending_count]
                                              : scan.deferred[--scan.deferred_count];
        struct rule found;
        if (!follow(&scan, &path) || !rule_at_return(&path, &found))
            continue;
        if (!path.called || found.cfa_offset > rule->cfa_offset)
            *rule = found;
        /* The next function would have restored only what it had saved itself. */
        if (!path.called || found.fp_offset == -16)
            break;
    }
    return rule->kind != RULE_NONE;
}

uint64_t arch_skip_straight_code(const struct elf_file *file, uint64_t address, uint32_t *written)
{
    const struct instructions code = {.file = file};
    struct scan scan;
    scan_init(&scan, &code);
    struct path path = {0};
    while (decode(&scan, address) && !traps(scan.instruction.mnemonic) &&
           scan.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
           !writes(&scan, ZYDIS_REGISTER_RSP) && !writes(&scan, ZYDIS_REGISTER_RBP)) {
        address += scan.instruction.length;
        note_writes(&scan, &path);
    }
    *written = 0;
    for (size_t i = 0; i < sizeof(in_dwarf); i++)
        *written |= (path.written >> i & 1U) << in_dwarf[i];
    return address;
}

/* For a function whose return cannot be found: its frame pointer is of no use before it is set. */
static bool rule_in_prologue(const struct instructions *code, uint64_t address, struct rule *rule)
{
    enum { NEAR = 12, PUSH_FP = 0x55 };
    static const uint8_t set_fp[] = {0x48, 0x89, 0xe5};
    const uint8_t *around = code->file ? instruction_bytes(code, address - NEAR, 2 * NEAR) : NULL;
    const uint8_t *set = around ? memmem(around + NEAR, NEAR, set_fp, sizeof(set_fp)) : NULL;
    if (set && around[NEAR] == PUSH_FP)
        *rule = rule_at_entry();
    else if (set && set == around + NEAR && memchr(around, PUSH_FP, NEAR))
        *rule =
            (struct rule){RULE_FROM_SP, .cfa_offset = 16, .return_offset = -8, .fp_offset = -16};
    return rule->kind != RULE_NONE;
}

/* Straight on suits compiled code. Unrolled assembly is too long for that, but its branches lead
 * past most of it. */
bool arch_scan(const struct instructions *code, uint64_t address, struct rule *rule)
{
    return scan_once(code, address, false, rule) || scan_once(code, address, true, rule) ||
           rule_in_prologue(code, address, rule);
}

#endif
