#include "unwind/arch/arch.h"

#ifdef __x86_64__

#include <elf.h>

const struct arch host_arch = {
    .machine = EM_X86_64,
    .ip = 16,
    .sp = 7,
    .fp = 6,
    .lr = NO_REGISTER,
    .result = 0,
    .register_count = 17,
    .call_size = 2,
    .sample_mask = 0xff01ff,
    /* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, and from bit 16, r8 to r15. */
    .from_perf = {0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15},
    .address_mask = UINT64_MAX,
    .signal_registers = 40,
    .from_signal = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
};

#define CODE_IS(file, address, text) code_is(file, address, text, sizeof(text) - 1)
#define ENDBR64 "\xf3\x0f\x1e\xfa"

/* The length of the indirect call that starts with these three bytes, or 0. */
static size_t indirect_call_size(const uint8_t *code)
{
    unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
    if (code[0] != 0xff || operation != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool indexed = base == 4, absolute = mode == 0 && (indexed ? code[2] & 7 : base) == 5;
    return 2 + indexed + (mode == 2 || absolute ? 4 : mode);
}

bool arch_follows_call(const struct elf_file *file, uint64_t address)
{
    for (size_t size = 2; size <= 7; size++) {
        const uint8_t *code = elf_file_bytes(file, address - size, MAX(size, 3));
        if (code && ((size == 5 && code[0] == 0xe8) || indirect_call_size(code) == size))
            return true;
    }
    return false;
}

bool arch_in_sigreturn(const struct elf_file *file, uint64_t address)
{
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" /* mov $15, %rax; syscall */
    /* musl's next function may start where the system call ends, so that address counts only
     * where padding follows. */
    return CODE_IS(file, address, SIGRETURN) || CODE_IS(file, address - 7, SIGRETURN) ||
           CODE_IS(file, address - 9, SIGRETURN "\x0f\x1f");
}

bool arch_after_clone(const struct elf_file *file, uint64_t address)
{
    /* mov $NUMBER, %eax; syscall; test %rax, %rax; jl ERROR; jz CHILD; ret */
    static const uint8_t starts[] = {5, 7, 10, 12, 14};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        uint64_t start = address - starts[i];
        if (CODE_IS(file, start, "\xb8\xb3\x01\x00\x00\x0f\x05\x48\x85\xc0\x7c") ||
            CODE_IS(file, start, "\xb8\x38\x00\x00\x00\x0f\x05\x48\x85\xc0\x7c"))
            return true;
    }
    return false;
}

bool arch_outermost_call(const struct elf_file *file, uint64_t address)
{
    /* musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
    if (CODE_IS(file, address - 6, "\x31\xed\x5f\x41\xff\xd1"))
        return true;
    /* musl's _start: xor %rbp, %rbp; mov %rsp, %rdi; lea; and; call */
    return CODE_IS(file, address - 22, "\x48\x31\xed\x48\x89\xe7");
}

bool arch_ends_fiber(const struct elf_file *file, uint64_t address)
{
    /* xor %rdi, %rdi, in either size, and a call; ud2; hlt */
    address += CODE_IS(file, address, ENDBR64) ? strlen(ENDBR64) : 0;
    return CODE_IS(file, address, "\x48\x31\xff\xe8") || CODE_IS(file, address, "\x31\xff\xe8") ||
           CODE_IS(file, address, "\x0f\x0b") || CODE_IS(file, address, "\xf4");
}

uint64_t arch_find_lr(struct cfi *cfi, uint64_t address, uint64_t outer)
{
    return 0;
}

bool arch_clears_lr(const struct elf_file *file, uint64_t start)
{
    return false;
}

/* lld and mold describe their stubs in no table. A lazy stub pushes its number and jumps to the
 * header, which pushes one more word; mold's header pushes both. */
struct rule arch_plt_rule(const struct elf_file *file, uint64_t start, uint64_t address)
{
    uint64_t offset = address - start;
    int pushed = 0;
    if (CODE_IS(file, start, ENDBR64 "\x41\x53"))
        pushed = offset < 32 ? (offset >= 6) + (offset >= 12) : 0;
    else if (CODE_IS(file, start, "\xff\x35") && offset < 16)
        pushed = 1 + (offset >= 6);
    else if (CODE_IS(file, address, "\xe9") || CODE_IS(file, address, "\xf2\xe9"))
        pushed = CODE_IS(file, address - 5, "\x68");
    struct rule rule = rule_at_entry();
    rule.cfa_offset += 8 * pushed;
    return rule;
}

#endif
