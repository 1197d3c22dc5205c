/* The file that a recording goes to. It is made under a temporary name and takes its place only
 * once the target has started, so a failed start leaves an earlier recording as it was. */
#pragma once

#include "base/error.h"

struct output {
    int fd;
    const char *path; /* borrowed */
    char *temporary;  /* NULL once it is in place, and for a FIFO or a device */
};

MUST_CHECK struct error *output_open(struct output *output, const char *path);
/* Renames an existing regular file to PATH.old, and puts the new one in its place. */
MUST_CHECK struct error *output_commit(struct output *output);
/* Removes a file that was never committed. Safe if `fd` is -1 and the rest is zeroed. */
void output_close(struct output *output);
