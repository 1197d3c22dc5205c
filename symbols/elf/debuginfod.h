/* Downloads through libdebuginfod. It brings in libcurl and thirty more libraries, so it is loaded
 * only when it is needed. */
#pragma once

#include "symbols/elf/file_search.h"

/* Asks the servers in DEBUGINFOD_URLS, if that is set and the search may download. */
MUST_CHECK struct error *download_debug_file(const struct file_search *search,
                                             const struct build_id *id, struct elf_file **found);
