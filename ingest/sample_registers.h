/* A sample's user registers, under their DWARF numbers. */
#pragma once

#include "ingest/record.h"
#include "unwind/arch/arch.h"

static inline void sample_registers(const struct sample_record *sample, struct registers *registers)
{
    size_t word = 0;
    for (uint64_t mask = sample->register_mask; mask; mask &= mask - 1, word++) {
        int bit = __builtin_ctzll(mask);
        if (host_arch.sample_mask >> bit & 1)
            registers->at[host_arch.from_perf[bit]] = word_at(sample->registers, word);
    }
}
