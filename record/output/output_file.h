/* The file that a recording goes to. It is made under a temporary name and takes its place only
 * when committed, so a failed start leaves an earlier recording as it was. */
#pragma once

#include "base/path.h"
#include "base/staged_file.h"
#include "base/warning.h"

struct output {
    struct staged_file file; /* a stream has only its `fd` */
    const char *path;        /* borrowed */
    struct resolved_path resolved;

    bool committed;    /* `path` names it */
    size_t first_size; /* what it held then */
    uint32_t first_checksum;
};

/* With a path of "-" it takes standard output, and points that at standard error for the target.
 * It refuses a file that another recorder is writing. Close it after a failure too. */
MUST_CHECK struct error *output_open(struct output *output, const char *path);
/* Renames an existing regular file to PATH.old, and puts the new one in its place. */
MUST_CHECK struct error *output_commit(struct output *output);
/* For a finished file. If it has been renamed meanwhile, this says so. If it has been removed, this
 * saves it under a free name, and fails with that name. It fails too if it was overwritten. */
MUST_CHECK struct error *output_settle(struct output *output, struct warnings *warnings);
/* Whether a signal that ends the recorder is pending. */
bool output_is_asked_to_stop(void);
/* Removes a file that was never committed. Safe on a zeroed output. */
void output_close(struct output *output);
