/* The pipeline's host for a perf.data file. Nothing is taken from /proc. A program is used only if
 * its build id matches, or with a warning if none was recorded. The kernel and its modules get
 * names only if the running kernel has the same build at the same address. */
#pragma once

#include "ingest/host.h"

/* Zeroed but for the first three, it is ready. */
struct recorded_files {
    const char *symfs; /* goes before each path; may be NULL */
    struct warnings *warnings;
    uint64_t written; /* when perf.data was, if that is known; a later program is refused */

    struct strings paths;
    VEC(struct build_id) build_ids; /* by path */
    struct kernel_layout kernel;
};

void recorded_files_deinit(struct recorded_files *files);
struct host recorded_files_host(struct recorded_files *files);

/* The build id that the file's header gives for a path, "[vdso]" or "[kernel.kallsyms]". */
MUST_CHECK struct error *recorded_files_expect(struct recorded_files *files, const char *path,
                                               const struct build_id *build_id);
/* A mapping of the kernel ("[kernel.kallsyms]_text") or of one of its modules. */
MUST_CHECK struct error *recorded_files_map_kernel(struct recorded_files *files,
                                                   const struct mapping_record *mapping);
