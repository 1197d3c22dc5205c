#include "unwind/arch/arch.h"
#include "unwind/arch/arm64_code.h"

#ifdef __aarch64__

#include <elf.h>

#define IN_ORDER                                                                                   \
    {                                                                                              \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
            25, 26, 27, 28, 29, 30, 31, 32                                                         \
    }

const struct arch host_arch = {
    .machine = EM_AARCH64,
    .ip = 32,
    .sp = 31,
    .fp = 29,
    .lr = 30,
    .result = 0,
    .register_count = 33,
    .call_size = 4,
    .sample_mask = (UINT64_C(1) << 33) - 1,
    .from_perf = IN_ORDER,
    .address_mask = (UINT64_C(1) << 48) - 1,
    .signal_registers = 312, /* a siginfo, the head of a ucontext, and the fault address */
    .from_signal = IN_ORDER,
};

#define SVC 0xd4000001U
#define MOV_X8(number) (0xd2800008U | (number) << 5)
#define PUSH_X16_X30 0xa9bf7bf0U

bool arch_follows_call(const struct elf_file *file, uint64_t address)
{
    return is_call(instruction_at(file, address - 4));
}

bool arch_in_sigreturn(const struct elf_file *file, uint64_t address)
{
    for (uint64_t back = 0; back <= 4; back += 4) {
        if (instruction_at(file, address - back) == MOV_X8(139) &&
            instruction_at(file, address - back + 4) == SVC)
            return true;
    }
    return false;
}

bool arch_after_clone(const struct elf_file *file, uint64_t address)
{
    /* mov x8, NUMBER; svc 0; cmp x0, 0; b.eq CHILD */
    for (uint64_t back = 8; back <= 12; back += 4) {
        uint32_t first = instruction_at(file, address - back);
        if ((first == MOV_X8(220) || first == MOV_X8(435)) &&
            instruction_at(file, address - back + 4) == SVC &&
            instruction_at(file, address - back + 8) == 0xf100001f &&
            (instruction_at(file, address - back + 12) & 0xff00001f) == 0x54000000)
            return true;
    }
    return false;
}

bool arch_outermost_call(const struct elf_file *file, uint64_t address)
{
    /* musl's clone: ldp x1, x0, [sp], 16; blr x1 */
    return instruction_at(file, address - 8) == 0xa8c103e1 &&
           instruction_at(file, address - 4) == 0xd63f0020;
}

bool arch_clears_lr(const struct elf_file *file, uint64_t start)
{
    /* mov x30, 0, after clearing x29 and perhaps a landing pad */
    return instruction_at(file, start + 4) == 0xd280001e ||
           instruction_at(file, start + 8) == 0xd280001e;
}

bool arch_ends_fiber(const struct elf_file *file, uint64_t address)
{
    /* mov x0, 0, and a call; brk */
    uint32_t first = instruction_at(file, address);
    return (first == 0xd2800000 && is_call(instruction_at(file, address + 4))) ||
           (first & 0xffe0001f) == 0xd4200000;
}

/* No stub touches lr, and only the header moves sp. */
struct rule arch_plt_rule(const struct elf_file *file, uint64_t start, uint64_t address)
{
    struct rule rule = rule_at_entry();
    for (uint64_t at = start; at < address && address < start + 32; at += 4) {
        if (instruction_at(file, at) == PUSH_X16_X30)
            rule.cfa_offset = 16;
    }
    return rule;
}

uint64_t arch_find_lr(struct cfi *cfi, uint64_t address, uint64_t outer)
{
    const struct elf_file *file = cfi->file;
    enum { LONGEST_CALLER = 4096 };
    uint64_t caller = called_from(file, outer - 4), callee, start, found = 0;
    if (!caller || !cfi_function_start(cfi, address, &callee))
        return 0;
    for (uint64_t at = caller; at < caller + LONGEST_CALLER; at += 4) {
        if (called_from(file, at) != callee || !cfi_function_start(cfi, at, &start) ||
            start != caller)
            continue;
        if (found)
            return 0;
        found = at + 4;
    }
    return found;
}

/* Tables here find a frame by fp only if its size varies, and then the prologue does not tell. */
bool arch_fp_above_sp(const struct elf_file *file, uint64_t start, int32_t *distance)
{
    return false;
}

/* Offsets are from the first sp; a slot of -1 is none. */
struct path {
    int32_t sp, fp_slot, lr_slot;
    bool saved_lr, called;
};

static void transfer(struct path *path, bool load, unsigned number, int32_t slot)
{
    if (number == host_arch.lr && !load)
        path->saved_lr = true;
    else if (number == host_arch.lr && !path->saved_lr)
        path->lr_slot = slot;
    else if (number == host_arch.fp && load && !path->saved_lr)
        path->fp_slot = slot;
}

/* Returns false if it loses track of sp. */
static bool execute(struct path *path, uint32_t word)
{
    unsigned first = word & 31, base = word >> 5 & 31;
    bool load = word >> 22 & 1;
    if ((word & 0xfe000000) == 0xa8000000 && base == host_arch.sp) { /* ldp, stp */
        int32_t offset = signed_field(word, 15, 7) * 8;
        int32_t slot = path->sp + ((word >> 23 & 3) == 1 ? 0 : offset);
        transfer(path, load, word >> 10 & 31, slot + 8);
        transfer(path, load, first, slot);
        path->sp += word >> 23 & 1 ? offset : 0;
    } else if ((word & 0xffa00400) == 0xf8000400 && base == host_arch.sp) { /* with write-back */
        int32_t offset = signed_field(word, 12, 9);
        transfer(path, load, first, path->sp + (word >> 11 & 1 ? offset : 0));
        path->sp += offset;
    } else if ((word & 0xff800000) == 0xf9000000 && base == host_arch.sp) { /* ldr, str */
        transfer(path, load, first, path->sp + (int32_t)(word >> 10 & 0xfff) * 8);
    } else if ((word & 0xbf80001f) == 0x9100001f) { /* add or sub, to sp */
        int32_t amount = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        path->sp += word >> 30 & 1 ? -amount : amount;
        return base == host_arch.sp && abs(path->sp) < 1 << 28;
    } else if ((word & 0xbfe0001f) == 0x8b20001f) { /* likewise, by a register */
        return false;
    }
    path->called |= is_call(word);
    return true;
}

/* A scan is cheap enough here. */
uint64_t arch_skip_straight_code(const struct elf_file *file, uint64_t address, uint32_t *written)
{
    *written = 0;
    return address;
}

/* Follows one path: it takes jumps, and of the conditional branches none. */
bool arch_scan(const struct instructions *code, uint64_t address, struct rule *rule)
{
    enum { MOST_INSTRUCTIONS = 1000 };
    struct path path = {.fp_slot = -1, .lr_slot = -1};
    for (int i = 0; i < MOST_INSTRUCTIONS; i++) {
        uint32_t word = 0;
        const void *bytes = instruction_bytes(code, address, sizeof(word));
        if (bytes && address % sizeof(word) == 0)
            memcpy(&word, bytes, sizeof(word));
        if ((word & 0xfffff000) == 0xd65f0000 ||
            (code->file && (word == 0xd61f0200 || word == 0xd61f0220))) {
            /* ret, or a tail call through x16 or x17 */
            *rule = (struct rule){RULE_FROM_SP, .cfa_offset = path.sp};
            rule->return_offset = path.lr_slot < 0 ? 0 : path.lr_slot - path.sp;
            rule->fp_offset = path.fp_slot < 0 ? 0 : path.fp_slot - path.sp;
            return path.sp >= 0 && (rule->return_offset || path.saved_lr || !path.called);
        }
        if (!word || (word & 0xfefff000) == 0xd61f0000 || !execute(&path, word))
            return false;
        bool jumps = (word & 0xfc000000) == 0x14000000;
        address += jumps ? (uint64_t)(int64_t)signed_field(word, 0, 26) * 4 : 4;
    }
    return false;
}

#endif
