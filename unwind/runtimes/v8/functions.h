/* JavaScript functions with their names and scripts, read from their SharedFunctionInfo, which all
 * closures and all tiers of one function have in common. An entry never changes once it is read. */
#pragma once

#include "base/intern.h"
#include "unwind/runtimes/v8/text.h"

struct v8_script {
    uint64_t object;
    uint64_t id; /* V8's, which an isolate never uses again */
    const char *path;
    uint64_t known_from; /* for the cache of code; 0 until that has met it */
    int32_t line_offset;
    bool has_lines;
    v8_line_starts lines;
};

struct v8_function {
    uint64_t shared;
    const char *name;
    uint32_t script;
    uint32_t start;        /* its position in the script */
    uint32_t line, column; /* the same, from 1; or 0 */
    struct v8_witnesses witnesses;
};

/* Zeroed, it is empty. */
struct v8_functions {
    VEC(struct v8_function) all;
    VEC(struct v8_script) scripts;
    struct id_map function_at, script_at;
    struct strings texts;
    size_t size; /* in bytes, roughly */
};

void v8_functions_deinit(struct v8_functions *functions);

/* Stores the function whose SharedFunctionInfo is there now, or NO_ID. */
MUST_CHECK struct error *v8_find_function(struct v8_functions *functions, struct v8_heap *heap,
                                          uint64_t shared, uint32_t *id);

/* The line of a position in a script, from 1; or 0. */
uint32_t v8_line_of(const struct v8_script *script, uint32_t position);
