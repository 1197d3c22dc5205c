/* Finding the very file behind a living process's mapping, which may be deleted, replaced or in a
 * container. */
#pragma once

#include "ingest/host.h"

/* Stores NULL if there is no way to it. */
MUST_CHECK struct error *mapped_file_open(const struct file_request *request,
                                          struct elf_file **file);
