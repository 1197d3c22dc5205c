/* Machine code as text: Zydis for x86-64, and Capstone for arm64. */
#pragma once

#include "base/error.h"

struct disassembler;

struct decoded {
    size_t size;     /* at least 1, even of bytes that are no instruction */
    uint64_t target; /* of a direct jump or call, or 0 */
    char text[160];
    bool calls;
};

/* `machine` is EM_X86_64 and so on. ERROR_UNSUPPORTED names the package that is lacking. */
MUST_CHECK struct error *disassembler_create(unsigned machine, bool intel_syntax,
                                             struct disassembler **disassembler);
void disassembler_destroy(struct disassembler *disassembler);
/* Decodes the first instruction in `size` bytes, of which there is at least one. */
void disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                 uint64_t address, struct decoded *decoded);
