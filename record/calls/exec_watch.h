/* A breakpoint is on an address, and after an exec the function is no longer there. This source
 * opens nothing: it warns of each program whose calls are left out, or taken for the function's. */
#pragma once

#include "record/sources/source.h"

MUST_CHECK struct error *exec_watch_create(const struct source_context *context,
                                           struct record_source *source);
