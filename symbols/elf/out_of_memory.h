/* To their callers, libelf, libdw and the decompressors make a failed allocation look like missing
 * or damaged data, which would silently cost names and callers. Only errno tells them apart.
 *
 * Some of libdw's allocations have no way to fail at all. Those abort with errno set to ENOMEM,
 * which the program's handler of SIGABRT reports. */
#pragma once

#include "base/error.h"

#include <errno.h>

/* Evaluates `call`, which yields an error or NULL, and fails also if memory ran out inside it. A
 * system call that fails later inside it hides that. */
#define UNLESS_OUT_OF_MEMORY(call)                                                                 \
    ({                                                                                             \
        int errno_before_ = errno;                                                                 \
        errno = 0;                                                                                 \
        struct error *checked_ = (call);                                                           \
        if (errno == ENOMEM)                                                                       \
            checked_ = error_first(checked_, error_no_memory());                                   \
        errno = errno_before_;                                                                     \
        checked_;                                                                                  \
    })
