/* The source of each process's command line. The kernel's records have only 15 bytes of its name,
 * so the arguments are read from /proc while it lives. The environment is never read. */
#pragma once

#include "record/sources/source.h"

/* After a failure, the source may still need destroying. */
MUST_CHECK struct error *command_lines_source_create(const struct source_context *context,
                                                     struct record_source *source);
