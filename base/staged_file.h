/* A file that is written under a temporary name and then renamed, so that nobody finds half of it
 * under its real name, and a failure leaves what was there. */
#pragma once

#include "base/util.h"

struct staged_file {
    int fd;
    int directory;   /* borrowed */
    char *temporary; /* its name there; NULL once it is published */
};

#define NO_STAGED_FILE ((struct staged_file){.fd = -1})

/* These return 0 or an errno. `file` starts as NO_STAGED_FILE, and is private to its user. */
MUST_CHECK PRINTF(3, 4) int staged_file_create(struct staged_file *file, int directory,
                                               const char *format, ...);
/* Without `replace`, it fails with EEXIST if the name is taken. */
MUST_CHECK int staged_file_publish(struct staged_file *file, const char *name, bool replace);

/* Closes it. One that was not published stays under its temporary name. */
void staged_file_close(struct staged_file *file);
/* Closes it, and removes one that was not published. */
void staged_file_discard(struct staged_file *file);
