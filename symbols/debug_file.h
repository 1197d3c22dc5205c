/* Finding the separate debug file of an object. */
#pragma once

#include "symbols/elf_file.h"

/* Looks under `directories` and the system's own. Stores NULL unless the build id matches. */
MUST_CHECK struct error *debug_file_find(const struct object *object, const string_vec *directories,
                                         struct elf_file **file);
