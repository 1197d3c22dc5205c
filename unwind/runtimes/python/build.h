/* Which CPython a file holds, and where its parts are in one process. */
#pragma once

#include "unwind/runtimes/python/layout.h"
#include "unwind/runtimes/runtime.h"

/* It is a capture's settings, so it holds no pointers of prof's. */
struct python_build {
    unsigned minor;
    bool free_threaded;
    uint64_t instance; /* tells this process and image from all others */
    struct python_offsets at;
    uint64_t runtime, code_type;   /* the addresses of _PyRuntime and PyCode_Type */
    uint64_t text_start, text_end; /* of the interpreter's machine code */
};

bool python_is_in(const struct elf_file *file);

/* False, with a warning, for a version that prof does not read. */
bool python_identify(const struct runtime_process *process, struct python_build *build);
