/* Finding where a path leads, in order to write there. As root, a symbolic link or a FIFO that
 * another user planted could aim the write at any file, or hand them the data: both are refused.
 * Under sudo, the invoking user is not another user. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

struct resolved_path {
    int directory; /* O_PATH */
    char *name;    /* in that directory; no link, unless `is_descriptor` */
    bool exists;
    bool is_descriptor; /* as /dev/stdout is: it stands for an open file, and cannot be renamed */
    struct stat status; /* if it exists */
};

#define UNRESOLVED_PATH ((struct resolved_path){.directory = -1})

/* `resolved` starts as UNRESOLVED_PATH, and needs its deinit after a failure too. */
MUST_CHECK struct error *path_resolve(struct resolved_path *resolved, const char *path);
void resolved_path_deinit(struct resolved_path *resolved);
/* openat() with O_WRONLY, O_CLOEXEC and O_NOCTTY, which follows no link that has appeared since. */
int resolved_path_open(const struct resolved_path *resolved, int flags, mode_t mode);

/* The error for an output that could not be created, with the remedy. */
RETURNS_ERROR struct error *path_error(int errnum, const char *path);
