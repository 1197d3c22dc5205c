/* Finds the one function that `calls:NAME` means, in the files that a process has mapped. */
#pragma once

#include <sys/types.h>

#include "base/warning.h"

struct found_function {
    uint64_t address; /* in the process */
    char *name; /* the whole of it, if only its end was given; else NULL. The caller frees it. */
};

/* With a `pid` of 0, it looks in `program`, which is static. `wanted` is NAME, or NAME@PLACE with
 * the base name of an object or of a static function's source. It is refused if it is unknown or
 * ambiguous, or if entering it is not the same as calling it. `warnings` hears of the calls that
 * will escape the count. */
MUST_CHECK struct error *function_search(pid_t pid, const char *program, const char *wanted,
                                         struct warnings *warnings, struct found_function *found);
