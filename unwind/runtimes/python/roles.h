/* Which native frames of the interpreter's file give way to Python's.
 *
 * In python or libpython all do, so that a function's own time is all that the interpreter does for
 * it, in a stripped build as in any other. Only work that is not the function's stays, where it has
 * a name: the collector's, and waiting for the GIL. In a program that has the interpreter linked
 * in, only frames with the interpreter's names give way. */
#pragma once

#include "unwind/runtimes/runtime.h"

enum native_role {
    ROLE_KEPT,
    ROLE_FOLDED,
    ROLE_EVAL,
    ROLE_THROW, /* it links suspended frames with no eval call */
};

/* Makes the runtime_data of the process's module, unless it has that. */
MUST_CHECK struct error *roles_survey(const struct runtime_process *process);

/* Of a frame in a module that has been surveyed. */
enum native_role role_of(const struct unwound_frame *frame);
