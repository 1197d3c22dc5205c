/* What the parts of the module set share: modules.c keeps it, modules_open.c finds files, and
 * modules_kernel.c follows the kernel. */
#pragma once

#include "ingest/modules.h"

/* Stores the module of this object, which has no file, adding it if it is new. */
MUST_CHECK struct error *modules_add_plain(struct modules *modules, struct object object,
                                           const char *path, struct module **module);
/* The build id that modules_expect() gave for a path; its size is 0 if none did. */
struct build_id modules_expected(const struct modules *modules, uint32_t path);

/* Gives `key` the file that a living process has mapped, or the one that a recording had. */
MUST_CHECK struct error *modules_open_live(const struct modules *modules, uint32_t pid,
                                           const struct mapping_record *mapping,
                                           struct module *key);
MUST_CHECK struct error *modules_open_recorded(const struct modules *modules, struct module *key);

/* Stores the kernel module or BPF function that holds an address, or else the kernel. */
MUST_CHECK struct error *modules_find_in_kernel(struct modules *modules, uint64_t address,
                                                struct module **module);
