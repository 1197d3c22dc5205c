/* Where V8 keeps what prof reads, by version. Offsets are from an object's start.
 *
 * node exports the numbers of its object types and some offsets as `v8dbg_*` constants. They lack
 * several that are needed here, so a version is read only if it has a row in layout.c. */
#pragma once

#include "symbols/elf/elf_file.h"

/* What is the same in all of those versions. */
enum {
    V8_MAP_INSTANCE_TYPE = 12,
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_ITEMS = 16,
    V8_SHARED_DATA = 8, /* bytecode, or something that leads to it; a small integer in a builtin */
    V8_WRAPPED = 8,     /* in InterpreterData and SharedFunctionInfoWrapper */
    V8_VECTOR_SHARED = 24,
    V8_SCRIPT_SOURCE = 8,
    V8_SCRIPT_NAME = 16,
    V8_SCRIPT_LINE_OFFSET = 24,
    V8_SCRIPT_ID = 64,
    V8_SCRIPT_FUNCTIONS = 88, /* an array of weak references */
    V8_STREAM_CODE = 8,
    V8_CODE_STREAM = 32,
    V8_CODE_START = 40,

    /* From the frame pointer. */
    V8_FRAME_CONTEXT = -8, /* or, in a frame that is no function's, twice the frame's type */
    V8_FRAME_FUNCTION = -16,
    V8_FRAME_BYTECODE = -32,
    V8_FRAME_BYTECODE_OFFSET = -40,
};

struct v8_offsets {
    int major, minor;
    int frame_vector; /* the feedback vector, from the frame pointer */
    uint8_t function_shared;
    uint8_t shared_name, shared_script, shared_literal_id;
    uint8_t bytecode_positions, bytecode_start;
    uint8_t stream_header; /* its size */
    uint8_t code_data, code_positions, code_size;
    /* Places in the deoptimization data. */
    uint8_t deopt_literals, deopt_id, deopt_shared, deopt_inlinings;
    bool scope_starts_with_position; /* and its flags are no small integer */
    bool positions_have_flag_bits;   /* in place of a sign, in the delta of the code offset */
};

struct v8_types {
    int shared, shared_wrapper, script, scope;
    int bytecode, interpreter_data, code;
    int bytes, trusted_bytes;
    int array, trusted_array, protected_array;
    int regexp_frame;
};

struct v8_layout {
    struct v8_offsets offsets;
    struct v8_types types;
};

/* NULL for a version that is not known. */
const struct v8_offsets *v8_offsets_of(int major, int minor);
bool v8_is_in(const struct elf_file *file);
/* Stores the version in any case. Returns why the file cannot be read, or NULL. */
const char *v8_read_layout(const struct elf_file *file, struct v8_layout *layout);
