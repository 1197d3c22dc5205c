/* Finds the caller of generated code at any instruction.
 *
 * HotSpot gives a frame's size, but that holds only at safepoints. A sample may also come in a
 * prologue or an epilogue, between a push and its pop, or in an adapter that moves the return
 * address about. So the instructions are traced from there to a place where the layout is known: a
 * safepoint, a return, or a jump to other code. */
#pragma once

#include "unwind/arch/trace.h"
#include "unwind/runtimes/hotspot/scopes.h"

/* The registers that HotSpot's conventions name, on x86-64. */
enum {
    REGISTER_METHOD = 3,     /* rbx, on entry to the interpreter */
    REGISTER_SENDER_SP = 13, /* r13, likewise */
    REGISTER_BYTECODE = 13,  /* r13, inside it */
};

struct caller_rule {
    struct term ip, sp, fp;
};

/* For a frame that ends `size` bytes above a register, with the return address and then fp. */
struct caller_rule rule_for_frame(uint8_t base, int32_t size);

enum code_kind { CODE_STUB, CODE_ADAPTER, CODE_INTERPRETER, CODE_NMETHOD };

struct code {
    enum code_kind kind;
    uint64_t start, end;
    int32_t frame_size;   /* in bytes, with the return address; 0 if it has no fixed one */
    struct scopes scopes; /* of an nmethod */
};

enum scan_outcome {
    SCAN_NOTHING,  /* in the interpreter, this means that fp is that of the running method */
    SCAN_CALLER,   /* `rule` leads to the caller */
    SCAN_ENTERING, /* likewise, and the interpreter is about to build a frame for REGISTER_METHOD */
};

struct scan_result {
    enum scan_outcome outcome;
    struct caller_rule rule;
    uint32_t scope; /* of the safepoint that is next in the flow of control, or 0 */
    bool may_loop;  /* a jump on the way there leads back, to the address or before */
};

enum { LONGEST_SLOW_PATH = 24 }; /* instructions */

struct scan_result scan_code(const struct vm *vm, const struct code *code, uint64_t address);
bool scan_follows_call(const struct vm *vm, uint64_t address);
