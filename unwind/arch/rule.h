/* A rule says how to get from an instruction's frame to its caller's.
 *
 * sp, fp and lr are the stack pointer, the frame pointer and arm64's link register. The CFA is
 * DWARF's canonical frame address: the value that sp had in the caller just before the call. Once
 * a rule has given the CFA, the caller's registers are
 *
 *     sp = CFA
 *     ip = word at CFA + return_offset, or lr if that offset is 0
 *     fp = word at CFA + fp_offset, or unchanged if that offset is 0 */
#pragma once

#include "base/util.h"

enum rule_kind {
    RULE_NONE,     /* nothing is known; frame pointers may help */
    RULE_ROOT,     /* the outermost frame */
    RULE_FROM_SP,  /* CFA = sp + cfa_offset */
    RULE_FROM_FP,  /* CFA = fp + cfa_offset */
    RULE_COMPUTED, /* CFA = register `base` + cfa_offset, but see RULE_LOADS */
    RULE_GENERAL,  /* it needs other registers, or an expression: libunwind steps */
    RULE_SIGNAL,   /* the kernel has saved the interrupted registers on the stack */
    RULE_CLONE,    /* in the parent a function without a frame, in the child the root */
    RULE_FALSE,    /* no call returns here, so whatever led here was wrong */
};

enum rule_flag {
    RULE_GUESSED = 1 << 0,    /* from the code, not from a table */
    RULE_EXACT = 1 << 1,      /* no call precedes this return address, so it names itself */
    RULE_INTERRUPTS = 1 << 2, /* the caller made no call: it was interrupted */
    RULE_LINKS_FP = 1 << 3,   /* unknown to the table, fp may point to a record under the CFA */
    RULE_SWITCHES = 1 << 4,   /* the caller may be on another stack */
    RULE_LOADS = 1 << 5,      /* CFA = addend + word at (register `base` + cfa_offset) */
    RULE_FP_AT_FP = 1 << 6,   /* fp is saved where it points */
};

struct rule {
    uint8_t kind, flags;
    uint8_t base, addend;
    int32_t cfa_offset;
    int32_t return_offset; /* 0: the return address is still in lr */
    int32_t fp_offset;     /* 0: fp is unchanged */
};
