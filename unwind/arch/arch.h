/* What differs between architectures. Each has one file, and only the host's is compiled in. */
#pragma once

#include "symbols/dwarf/cfi.h"
#include "unwind/arch/rule.h"

enum { MAX_REGISTERS = 33, NO_REGISTER = MAX_REGISTERS };

/* Registers have their DWARF numbers, which libunwind shares. */
struct arch {
    unsigned machine; /* EM_* */
    unsigned ip, sp, fp;
    unsigned lr;     /* NO_REGISTER where a call pushes its return address */
    unsigned result; /* of a system call */
    unsigned register_count;
    unsigned call_size;    /* the shortest call instruction's */
    uint64_t sample_mask;  /* for perf_event_attr.sample_regs_user */
    uint8_t from_perf[64]; /* the register of each bit in that mask */
    uint64_t address_mask; /* clears the signature from a return address */
    /* The interrupted registers are words in a signal frame, from this far above sp. */
    unsigned signal_registers;
    uint8_t from_signal[MAX_REGISTERS];
};

extern const struct arch host_arch;

struct registers {
    uint64_t at[MAX_REGISTERS + 1];
};

/* The rule for a function that has no frame. */
static inline struct rule rule_at_entry(void)
{
    int32_t pushed = host_arch.lr == NO_REGISTER ? sizeof(uint64_t) : 0;
    return (struct rule){.kind = RULE_FROM_SP, .cfa_offset = pushed, .return_offset = -pushed};
}

/* These read a file's instructions, at file addresses. */
bool arch_follows_call(const struct elf_file *file, uint64_t address);
bool arch_in_sigreturn(const struct elf_file *file, uint64_t address);
/* Whether parent and child both run the instruction, just after the clone system call. */
bool arch_after_clone(const struct elf_file *file, uint64_t address);
/* Whether the call before `address` is made just after clearing fp, as the outermost one is. */
bool arch_outermost_call(const struct elf_file *file, uint64_t address);
/* Whether the function at `start` begins by throwing its return address away. */
bool arch_clears_lr(const struct elf_file *file, uint64_t start);
/* Where the function around `address` returns to, if the call before `outer` is its caller's. 0
 * unless both calls are direct, and the caller has only one such. */
uint64_t arch_find_lr(struct cfi *cfi, uint64_t address, uint64_t outer);
/* How far fp is above sp once the prologue of the function at `start` has run. False if that sets
 * no frame pointer. */
bool arch_fp_above_sp(const struct elf_file *file, uint64_t start, int32_t *distance);
/* The rule for an instruction of the PLT that starts at `start`. */
struct rule arch_plt_rule(const struct elf_file *file, uint64_t start, uint64_t address);
/* Whether the code passes 0 to a function, as that does which ends the process when a fiber's
 * function has returned; or traps. */
bool arch_ends_fiber(const struct elf_file *file, uint64_t address);

/* A file's instructions, or else a copy of some that were generated. */
struct instructions {
    const struct elf_file *file;
    const uint8_t *copy;
    uint64_t start;
    size_t size;
};

static inline const void *instruction_bytes(const struct instructions *code, uint64_t address,
                                            size_t size)
{
    if (code->file)
        return elf_file_bytes(code->file, address, size);
    uint64_t offset = address - code->start;
    return offset < code->size && size <= code->size - offset ? code->copy + offset : NULL;
}

/* Works a rule out by following the instructions from `address` to a return. */
bool arch_scan(const struct instructions *code, uint64_t address, struct rule *rule);
/* The first address from there at which the code may branch, or change sp or fp. Its rule holds on
 * the way too, unless it goes by a register in `written`, which has a bit for each DWARF number. */
uint64_t arch_skip_straight_code(const struct elf_file *file, uint64_t address, uint32_t *written);

static inline bool code_is(const struct elf_file *file, uint64_t address, const void *code,
                           size_t size)
{
    const void *bytes = elf_file_bytes(file, address, size);
    return bytes && memcmp(bytes, code, size) == 0;
}
