/* Where a command's result goes: standard output, or a file. */
#pragma once

#include "report/table.h"

struct destination {
    struct screen screen;
    const char *name;
};

/* A path of NULL or "-" is standard output. */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);
/* Closes it, and returns `error`, or else any failure to write. */
MUST_CHECK struct error *destination_close(struct destination *destination, struct error *error);

/* The width and colour that suit a stream. */
struct screen screen_for(FILE *stream);
