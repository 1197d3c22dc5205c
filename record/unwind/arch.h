/* What differs between architectures. Each has one file, and only the host's is compiled in. */
#pragma once

#include "base/util.h"

enum { MAX_REGISTERS = 33, NO_REGISTER = MAX_REGISTERS };

/* Registers have their DWARF numbers, which libunwind shares. */
struct arch {
    unsigned machine; /* EM_* */
    unsigned ip, sp, fp;
    unsigned lr;           /* NO_REGISTER where a call pushes its return address */
    uint64_t sample_mask;  /* for perf_event_attr.sample_regs_user */
    uint8_t from_perf[64]; /* the register of each bit in that mask */
    uint64_t address_mask; /* clears the signature from a return address */
};

extern const struct arch host_arch;

struct registers {
    uint64_t at[MAX_REGISTERS + 1];
};
