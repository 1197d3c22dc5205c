/* Where a command's result goes: standard output, or a file. */
#pragma once

#include "base/path.h"
#include "base/staged_file.h"
#include "report/text/table.h"

struct destination {
    struct screen screen;
    const char *name;
    const char *pager; /* its command, if the stream leads to one */
    struct resolved_path path;
    struct staged_file staged; /* takes the place of `path` once it is whole */
};

/* A path of NULL or "-" is standard output. A file keeps what it held until all is written. */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);
/* Standard output; on a terminal, through $PROF_PAGER, $PAGER or less. Warnings should come first.
 */
MUST_CHECK struct error *destination_open_paged(struct destination *destination, bool no_pager);
/* Closes it, and returns `error`, or else any failure to write. */
MUST_CHECK struct error *destination_close(struct destination *destination, struct error *error);

/* The width and colour that suit a stream. */
struct screen screen_for(FILE *stream);
