/* The code of JavaScript functions in each of V8's tiers, and the way from a place in it to the
 * source: bytecode, baseline code that mirrors the bytecode, and optimized code with inlining. */
#pragma once

#include "unwind/runtimes/v8/functions.h"

enum v8_tier { V8_BYTECODE, V8_BASELINE, V8_OPTIMIZED };

/* A position in a script, of the code's own function or of one that was inlined. */
struct v8_position {
    int32_t position; /* -1 if it is unknown */
    int32_t inlining; /* -1 for the code's own function */
};

struct v8_mark {
    uint32_t offset; /* in the code; it holds up to the next mark */
    struct v8_position source;
};

struct v8_inlining {
    uint32_t function;
    struct v8_position call;
};

struct v8_code {
    enum v8_tier tier;
    uint64_t start; /* of the instructions, or 0 */
    uint32_t size;
    uint32_t frameless; /* up to this offset, its frame has not been made */
    uint64_t bytecode;  /* 0 in optimized code */
    uint32_t function;  /* NO_ID if the code could not be read */
    VEC(struct v8_mark) marks;
    VEC(struct v8_inlining) inlinings;
    struct v8_witnesses witnesses;

    /* The cache's. */
    uint64_t known_from, known_to; /* it was in its place between these times */
    uint64_t ran_at;               /* the last sample in it */
    uint64_t earliest;             /* that a frame can vouch for */
    uint64_t voucher, vouched_at;  /* the last closure and feedback vector that did */
};

struct v8_code_reader {
    struct v8_heap heap;
    struct v8_functions functions;
    /* The size of each bytecode instruction: plain, wide, and extra wide. It may be NULL. */
    const uint8_t *instruction_sizes;
    size_t instruction_count;
};

void v8_code_deinit(struct v8_code *code);

/* Stores the SharedFunctionInfo of the script's function that has this bytecode, or 0. It costs
 * some system calls for each function, so a long script is not searched. */
MUST_CHECK struct error *v8_find_owner(struct v8_heap *heap, const struct v8_script *script,
                                       uint64_t bytecode, uint64_t *shared);

/* Each fills zeroed code. `shared` is a guess at the bytecode's function, which must agree. */
MUST_CHECK struct error *v8_read_bytecode(struct v8_code_reader *reader, uint64_t bytecode,
                                          uint64_t shared, struct v8_code *code);
/* Looks for the header of the code around `address`, no lower than `lowest`. Baseline code knows
 * only its bytecode, so it needs the same guess. `start` stays 0 if no function's code is there. */
MUST_CHECK struct error *v8_read_machine_code(struct v8_code_reader *reader, uint64_t address,
                                              uint64_t lowest, uint64_t shared,
                                              struct v8_code *code);

struct v8_position v8_position_at(const struct v8_code *code, uint64_t offset);
