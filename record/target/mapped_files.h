/* Finding the very file behind a living process's mapping, which may be deleted, replaced or in a
 * container. */
#pragma once

#include "ingest/host.h"

/* Stores NULL if there is no way to it. */
MUST_CHECK struct error *mapped_file_open(const struct file_request *request,
                                          struct elf_file **file);
/* If the process is in a container, opens the debug files that the file has there. */
MUST_CHECK struct error *mapped_file_hold_debug_files(const struct file_request *request,
                                                      struct elf_file *file);
