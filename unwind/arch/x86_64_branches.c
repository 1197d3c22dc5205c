#include "unwind/arch/branches.h"

#ifdef __x86_64__
#include "unwind/arch/x86_64_decode.h"

enum { LONGEST_CALL = 7, DIRECT_SIZE = 5, BY_SLOT_SIZE = 6 };

/* Instructions have no fixed size, so code is read from the start of its function. */
struct sweep {
    struct x86_instruction instruction;
    const uint8_t *bytes;
    uint64_t next, end;
    size_t beyond; /* bytes after the end that may be looked at */
};

static struct sweep sweep_over(const struct elf_file *file, struct code_range code)
{
    enum { BEYOND = 16 };
    const size_t size = code.end - code.start;
    return (struct sweep){.bytes = elf_file_bytes(file, code.start, size),
                          .next = code.start,
                          .end = code.end,
                          .beyond = elf_file_bytes(file, code.start, size + BEYOND) ? BEYOND : 0};
}

static inline bool sweep_next(struct sweep *sweep)
{
    const size_t left = sweep->end - sweep->next;
    if (!sweep->bytes || !left)
        return false;
    sweep->instruction = x86_decode_common(sweep->bytes, left + sweep->beyond);
    if (!sweep->instruction.size)
        sweep->instruction = x86_decode_any(sweep->bytes, left);
    if (!sweep->instruction.size || sweep->instruction.size > left)
        return false;
    sweep->bytes += sweep->instruction.size;
    sweep->next += sweep->instruction.size;
    return true;
}

/* For the call or jump that was read last. */
static struct branch branch_of(const struct sweep *sweep)
{
    struct branch branch = {.kind = sweep->instruction.branch, .last_byte = sweep->next - 1};
    if (branch.kind != BRANCH_ANYWHERE)
        branch.target = sweep->next + (uint64_t)sweep->instruction.distance;
    return branch;
}

struct branch arch_apparent_call(const struct elf_file *file, uint64_t address)
{
    const uint8_t *code = elf_file_bytes(file, address - LONGEST_CALL, LONGEST_CALL);
    if (!code)
        return (struct branch){.kind = BRANCH_ANYWHERE};
    const uint8_t *end = code + LONGEST_CALL;
    int32_t distance;
    memcpy(&distance, end - sizeof(distance), sizeof(distance));
    if (end[-DIRECT_SIZE] == 0xe8)
        return (struct branch){.kind = BRANCH_DIRECT, .target = address + (uint64_t)distance};
    bool by_slot = memcmp(end - BY_SLOT_SIZE, "\xff\x15", 2) == 0;
    return (struct branch){.kind = by_slot ? BRANCH_BY_SLOT : BRANCH_ANYWHERE};
}

struct branch arch_call_before(const struct function_bounds *bounds, uint64_t address)
{
    const struct branch unknown = {.kind = BRANCH_ANYWHERE};
    const enum branch_kind kind = arch_apparent_call(bounds->file, address).kind;
    if (kind == BRANCH_ANYWHERE)
        return unknown;
    const uint8_t *code = elf_file_bytes(bounds->file, address - LONGEST_CALL, LONGEST_CALL);
    const bool direct = kind == BRANCH_DIRECT;
    /* Some call ends here. If only one can, there is no need to read the whole function. */
    int readings = direct;
    for (int at = 0; at < LONGEST_CALL - 1; at++)
        readings += code[at] == 0xff && (code[at + 1] >> 3 & 7) == 2;
    struct code_range function = {.start = address - (direct ? DIRECT_SIZE : BY_SLOT_SIZE)};
    if (readings > 1 && !function_bounds_find(bounds, address - 1, &function))
        return unknown;
    function.end = address;
    struct sweep sweep = sweep_over(bounds->file, function);
    while (sweep_next(&sweep))
        continue;
    return sweep.next == address && sweep.instruction.role == X86_CALL ? branch_of(&sweep)
                                                                       : unknown;
}

/* As the last instruction of a function, a call is one that does not return. */
static bool may_end_function(enum x86_role role)
{
    return role == X86_JUMP || role == X86_RETURN || role == X86_CALL || role == X86_TRAP;
}

/* Without a branch, since jumps are frequent and only those that leave are rare. */
static bool jumps_out(const struct sweep *sweep, struct code_range code)
{
    const struct x86_instruction *last = &sweep->instruction;
    const uint64_t offset = sweep->next + (uint64_t)last->distance - code.start;
    const uint64_t if_jump = -(uint64_t)((last->role == X86_JUMP) | (last->role == X86_MAY_JUMP));
    const uint64_t if_indirect = -(uint64_t)(last->branch != BRANCH_DIRECT);
    return ((offset | if_indirect) & if_jump) >= code.end - code.start;
}

struct error *arch_find_jumps(const struct elf_file *file, struct code_range code,
                              branch_vec *jumps)
{
    struct sweep sweep = sweep_over(file, code);
    /* The code is cold, and each instruction's place depends on the last. */
    for (size_t at = 0; sweep.bytes && at < MIN(code.end - code.start, 2 * KIB); at += 64)
        __builtin_prefetch(sweep.bytes + at);
    enum x86_role before = X86_OTHER, last = X86_OTHER; /* the last is no padding */
    while (sweep_next(&sweep)) {
        enum x86_role role = sweep.instruction.role;
        if (jumps_out(&sweep, code))
            TRY(vec_push(jumps, branch_of(&sweep)));
        else if ((role == X86_RETURN) & (before == X86_SETS_TOP))
            TRY(vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE}));
        before = role;
        last = role == X86_NOP ? last : role;
    }
    if (may_end_function(last) && sweep.next == code.end)
        return NULL;
    return vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE});
}

struct branch arch_veneer_jump(const struct elf_file *file, uint64_t address)
{
    return (struct branch){.kind = BRANCH_ANYWHERE};
}
#endif
