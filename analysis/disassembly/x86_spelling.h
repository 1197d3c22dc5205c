/* Zydis's instructions as objdump spells them, which is how compilers, gdb and perf do too. Zydis's
 * own AT&T style keeps Intel's mnemonics, and gives every memory access a suffix. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

void x86_formatter_init(ZydisFormatter *formatter, bool intel_syntax);
void x86_spell(const ZydisFormatter *formatter, const ZydisDecodedInstruction *instruction,
               const ZydisDecodedOperand *operands, uint64_t address, char *text, size_t size);
