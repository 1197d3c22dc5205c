#include "record/unwind/arch.h"

#ifdef __aarch64__

#include <elf.h>

const struct arch host_arch = {
    .machine = EM_AARCH64,
    .ip = 32,
    .sp = 31,
    .fp = 29,
    .lr = 30,
    .sample_mask = (UINT64_C(1) << 33) - 1,
    .from_perf = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .address_mask = (UINT64_C(1) << 48) - 1,
};

#endif
