/* The files of a run with --rotate. Each is written as .FILE.TIMESTAMP.unfinished, which a pattern
 * such as FILE.* does not match, and is renamed to FILE.TIMESTAMP once it is whole. */
#pragma once

#include "base/path.h"
#include "base/vec.h"

struct archive_file {
    int fd;
    char *temporary; /* its name in the folder; NULL once it has its final one */
};

#define NO_ARCHIVE_FILE ((struct archive_file){.fd = -1})

struct published {
    char *name;
    struct stat status;
};

struct archive {
    const char *path; /* borrowed */
    struct place place;
    uint64_t keep; /* or 0 for all */

    /* For archive_publish() alone, which may run on another thread than the rest. */
    uint64_t last_stamp;
    VEC(struct published) published; /* a circle of at most `keep` */
    size_t oldest;
};

/* Close it after a failure too. */
MUST_CHECK struct error *archive_open(struct archive *archive, const char *path, uint64_t keep);
/* Safe on a zeroed archive. */
void archive_close(struct archive *archive);

/* Times are nanoseconds since the Unix epoch. `file` starts as NO_ARCHIVE_FILE. */
MUST_CHECK struct error *archive_create(const struct archive *archive, uint64_t time,
                                        struct archive_file *file);
/* Names the file after `time`, or the first later microsecond whose name is free. Then removes the
 * oldest file beyond `keep`, unless something else has taken its place. */
MUST_CHECK struct error *archive_publish(struct archive *archive, struct archive_file *file,
                                         uint64_t time);
/* Removes a file that was not published. */
void archive_discard(const struct archive *archive, struct archive_file *file);
void archive_file_close(struct archive_file *file);
