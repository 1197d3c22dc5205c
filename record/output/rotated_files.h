/* The files of a run with --rotate. Each is written as .FILE.TIMESTAMP.unfinished, which a pattern
 * such as FILE.* does not match, and is renamed to FILE.TIMESTAMP once it is whole. */
#pragma once

#include "base/path.h"
#include "base/staged_file.h"
#include "base/vec.h"
#include "record/output/interval_taker.h"

struct published {
    char *name;
    struct stat status;
};

struct rotated_files {
    const char *path; /* borrowed */
    struct resolved_path resolved;
    uint64_t keep;               /* or 0 for all */
    struct interval_taker taker; /* if it is set, the files are in memory, and need no opening */

    /* For rotated_files_publish() alone, which may run on another thread than the rest. */
    uint64_t last_stamp;
    VEC(struct published) published; /* a circle of at most `keep` */
    size_t oldest;
};

/* Close it after a failure too. */
MUST_CHECK struct error *rotated_files_open(struct rotated_files *files, const char *path,
                                            uint64_t keep);
/* Safe on a zeroed set of files. */
void rotated_files_close(struct rotated_files *files);

/* Times are nanoseconds since the Unix epoch. `file` starts as NO_STAGED_FILE. */
MUST_CHECK struct error *rotated_files_create(const struct rotated_files *files, uint64_t time,
                                              struct staged_file *file);
/* Names the file after `time`, or the first later microsecond whose name is free. Then removes the
 * oldest file beyond `keep`, unless something else has taken its place. */
MUST_CHECK struct error *rotated_files_publish(struct rotated_files *files,
                                               struct staged_file *file, uint64_t time);
