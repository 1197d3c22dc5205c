/* As much of an x86-64 instruction as a search for jumps needs. Whole functions are read for that,
 * and Zydis takes ten times as long as a table of the integer instructions that make up most. */
#pragma once

#include "unwind/arch/branches.h"

enum x86_role {
    X86_OTHER,
    X86_NOP,
    X86_SETS_TOP, /* it writes the word at sp, so a return after it is a jump, as in a retpoline */
    X86_CALL,
    X86_JUMP,
    X86_MAY_JUMP,
    X86_RETURN,
    X86_TRAP,
};

struct x86_instruction {
    uint8_t size, role;
    uint8_t branch;   /* a branch_kind, for a call or a jump */
    int32_t distance; /* from its end to its target or its slot */
};

/* Each gives a size of 0 if it does not know the instruction. */
struct x86_instruction x86_decode_common(const uint8_t *bytes, size_t size);
struct x86_instruction x86_decode_any(const uint8_t *bytes, size_t size);
/* For one that x86_decode_common() knows, and that does not branch: the general registers that it
 * may write, by their numbers in the encoding. It errs towards too many. */
uint16_t x86_may_write(const uint8_t *bytes);
