/* The names, files and lines of a JVM's methods.
 *
 * A Method points to its ConstMethod, which holds the bytecodes and the line table, and points to
 * its class's constant pool, which has the names. When a class is unloaded, another may get the
 * very same addresses, so a method that is known is checked again before it names a later sample.
 */
#pragma once

#include "base/index.h"
#include "base/intern.h"
#include "unwind/runtimes/hotspot/history.h"

struct line_start {
    uint32_t bytecode, line;
};

enum { METHOD_WITNESSES = 5 };

struct method {
    const char *name, *file; /* "java.util.HashMap.get" and "java/util/HashMap.java", or "" */
    uint64_t code;           /* the address of its bytecodes */
    uint32_t code_size;      /* 0 for a native method */
    VEC(struct line_start) lines;

    /* The links from it to its class's name, a hash of what they held, and when they last did. */
    struct memory_range witnesses[METHOD_WITNESSES];
    uint32_t hash;
    uint64_t checked;
    uint64_t ran;   /* the time of the sample for which they were */
    uint64_t since; /* an earlier sample may have met another method at its address */
};

/* Zeroed, it is empty. */
struct methods {
    VEC(struct method) all;
    struct id_map of_address;
    struct strings texts;
    size_t bytes; /* about how many it has allocated */
};

void methods_deinit(struct methods *methods);

/* Stores the method that was at the address at `time` or has been since, or NULL.
 * The result is valid until the next call, and
 * its texts for as long as `methods`. */
MUST_CHECK struct error *methods_find(struct methods *methods, const struct vm *vm,
                                      struct history *history, uint64_t address, uint64_t time,
                                      const struct method **found);

#define NO_BYTECODE UINT32_MAX

/* The line of the bytecode at this offset, or 0. */
uint32_t method_line(const struct method *method, uint32_t bytecode);
