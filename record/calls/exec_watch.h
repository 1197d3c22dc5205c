/* A breakpoint is on an address, and after an exec the function is no longer there. This source
 * opens nothing: it warns of that, and has the counts of such processes marked incomplete. */
#pragma once

#include "record/sources/counts/counts.h"

MUST_CHECK struct error *exec_watch_create(const struct source_context *context,
                                           struct counts *counts, struct record_source *source);
