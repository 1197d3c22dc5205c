#include "record/unwind/arch.h"

#ifdef __x86_64__

#include <elf.h>

const struct arch host_arch = {
    .machine = EM_X86_64,
    .ip = 16,
    .sp = 7,
    .fp = 6,
    .lr = NO_REGISTER,
    .sample_mask = 0xff01ff,
    /* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, and from bit 16, r8 to r15. */
    .from_perf = {0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15},
    .address_mask = UINT64_MAX,
};

#endif
