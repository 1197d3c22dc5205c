/* To their callers, libelf, libdw and the decompressors make a failed allocation look like missing
 * or damaged data, which would silently cost names and callers. Only errno tells them apart. */
#pragma once

#include "base/error.h"

#include <errno.h>

/* Evaluates `call`, which yields an error or NULL, and fails also if memory ran out inside it. A
 * system call that fails later inside it hides that. */
#define UNLESS_STARVED(call)                                                                       \
    ({                                                                                             \
        int errno_before_ = errno;                                                                 \
        errno = 0;                                                                                 \
        struct error *starved_ = (call);                                                           \
        if (errno == ENOMEM)                                                                       \
            starved_ = error_first(starved_, error_no_memory());                                   \
        errno = errno_before_;                                                                     \
        starved_;                                                                                  \
    })

/* Where libdw allocates for a Dwarf, it would rather end the process than fail. So every call that
 * takes a Dwarf or a DIE is made under this guard, which also does what UNLESS_STARVED does. After
 * its error the Dwarf may only be ended. */
MUST_CHECK struct error *starving_guard(struct error *(*work)(void *context), void *context);
/* For dwarf_new_oom_handler(). */
__attribute__((noreturn)) void starving_escape(void);
