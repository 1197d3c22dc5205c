#include "unwind/arch/arm64_code.h"
#include "unwind/arch/branches.h"

#ifdef __aarch64__
#define NOP 0xd503201fU
#define RET 0xd65f03c0U
#define BR_X16 0xd61f0200U

struct branch arch_apparent_call(const struct elf_file *file, uint64_t address)
{
    uint64_t target = called_from(file, address - 4);
    return (struct branch){.kind = target ? BRANCH_DIRECT : BRANCH_ANYWHERE,
                           .target = target,
                           .last_byte = address - 1};
}

struct branch arch_call_before(const struct function_bounds *bounds, uint64_t address)
{
    return arch_apparent_call(bounds->file, address);
}

static bool is_jump(uint32_t word)
{
    return (word & 0xfc000000) == 0x14000000;
}

/* How many instructions a direct branch goes forward; 0 for any other instruction. */
static int32_t distance_of(uint32_t word)
{
    if (is_jump(word))
        return signed_field(word, 0, 26);
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return signed_field(word, 5, 19);
    return (word & 0x7e000000) == 0x36000000 ? signed_field(word, 5, 14) : 0; /* tbz */
}

/* br with or without authentication, or ret through another register than lr. */
static bool jumps_by_register(uint32_t word)
{
    return (word & 0xfefff000) == 0xd61f0000 || ((word & 0xfffffc1f) == 0xd65f0000 && word != RET);
}

/* As the last instruction of a function, a call is one that does not return. */
static bool may_end_function(uint32_t word)
{
    return is_jump(word) || is_call(word) || jumps_by_register(word) ||
           (word & 0xfffff000) == 0xd65f0000 || (word & 0xffe0001f) == 0xd4200000; /* ret, brk */
}

struct error *arch_find_jumps(const struct elf_file *file, struct code_range code,
                              branch_vec *jumps)
{
    bool ended = false, readable = elf_file_bytes(file, code.start, code.end - code.start);
    for (uint64_t at = code.start; readable && at < code.end; at += 4) {
        uint32_t word = instruction_at(file, at);
        uint64_t target = at + (uint64_t)(int64_t)distance_of(word) * 4;
        if (target < code.start || target >= code.end)
            TRY(vec_push(jumps, (struct branch){
                                    .kind = BRANCH_DIRECT, .target = target, .last_byte = at + 3}));
        else if (jumps_by_register(word))
            TRY(vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE, .last_byte = at + 3}));
        ended = word == NOP ? ended : may_end_function(word);
    }
    return ended ? NULL : vec_push(jumps, (struct branch){.kind = BRANCH_ANYWHERE});
}

struct branch arch_veneer_jump(const struct elf_file *file, uint64_t address)
{
    uint32_t first = instruction_at(file, address), second = instruction_at(file, address + 4);
    const void *literal = elf_file_bytes(file, address + 8, sizeof(uint64_t));
    struct branch jump = {.kind = BRANCH_DIRECT};
    if ((first & 0x9f00001f) == 0x90000010 && (second & 0xffc003ff) == 0x91000210 &&
        instruction_at(file, address + 8) == BR_X16) { /* adrp x16; add x16; br x16 */
        int64_t pages = (int64_t)signed_field(first, 5, 19) * 4 + (first >> 29 & 3);
        jump.target = (((address >> 12) + (uint64_t)pages) << 12) + (second >> 10 & 0xfff);
    } else if (first == 0x58000050 && second == BR_X16 && literal) { /* ldr x16, . + 8; br x16 */
        memcpy(&jump.target, literal, sizeof(jump.target));
    } else if (is_jump(first)) {
        jump.target = address + (uint64_t)(int64_t)distance_of(first) * 4;
    }
    return jump.target ? jump : (struct branch){.kind = BRANCH_ANYWHERE};
}
#endif
