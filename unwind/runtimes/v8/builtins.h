/* V8's builtins: the interpreter and some 2,000 routines that its own compiler made when node was
 * built. They lie together in node's file, without unwind tables. Addresses here are the file's. */
#pragma once

#include "base/ranges.h"
#include "symbols/elf/elf_file.h"

enum v8_builtin_kind {
    V8_BUILTIN_SHOWN,       /* it does work of its own, or has no symbol */
    V8_BUILTIN_GLUE,        /* it only passes a call on, or makes a frame */
    V8_BUILTIN_HANDLER,     /* it runs one bytecode instruction */
    V8_BUILTIN_INTERPRETER, /* it makes an interpreted function's frame, and calls the handlers */
};

struct v8_builtins {
    uint64_t start, end; /* both 0 if they were not found */
    range_vec kinds;     /* of those that are not shown */
    /* V8's table of the sizes of bytecode instructions; NULL in a stripped file. */
    const uint8_t *instruction_sizes;
    size_t instruction_count;
};

MUST_CHECK struct error *v8_builtins_init(struct v8_builtins *builtins,
                                          const struct elf_file *file);
void v8_builtins_deinit(struct v8_builtins *builtins);
enum v8_builtin_kind v8_builtin_kind(const struct v8_builtins *builtins, uint64_t address);
