/* What the compiler recorded about the code of one compiled method, an "nmethod".
 *
 * A sorted array of PcDescs gives the scope at each safepoint: a call's return address, or a poll.
 * A scope is a method and a bytecode, and refers to the scope that it was inlined into. Under
 * -XX:+DebugNonSafepoints, further PcDescs each describe the instructions that lead up to them. */
#pragma once

#include "unwind/runtimes/hotspot/vm_structs.h"

struct described_pc {
    uint32_t offset; /* in the code */
    uint32_t scope;
};

/* Zeroed, it describes nothing, as for the wrapper of a native method. */
struct scopes {
    VEC(struct described_pc) pcs;
    struct buffer packed;  /* the scopes */
    struct buffer methods; /* addresses, which the scopes number from 1 */
};

struct scope {
    uint32_t outer;    /* 0 for the compiled method itself */
    uint64_t method;   /* 0 if the scope is damaged */
    uint32_t bytecode; /* its offset */
    bool has_values;   /* it says where variables are, as only a safepoint's does */
};

/* `header` is a copy of the nmethod at `address`. Stores whether all could be read. */
MUST_CHECK struct error *scopes_read(struct scopes *scopes, const struct vm *vm, uint64_t address,
                                     struct cursor header, bool *whole);
void scopes_deinit(struct scopes *scopes);
size_t scopes_bytes(const struct scopes *scopes);

/* The scope at exactly this offset, and the first one past it; 0 if there is none. */
uint32_t scopes_at(const struct scopes *scopes, uint64_t offset);
uint32_t scopes_after(const struct scopes *scopes, uint64_t offset);

struct scope scopes_get(const struct scopes *scopes, const struct vm *vm, uint32_t scope);
