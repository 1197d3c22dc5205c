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

/* Whether decoding from the first of these bytes meets `offset`. It may begin inside an
 * instruction, since x86-64 code falls in step within a few. */
bool x86_instruction_starts_at(const uint8_t *bytes, size_t size, size_t offset);
