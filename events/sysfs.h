/* Small folders and one-line files, as sysfs and tracefs have them. */
#pragma once

#include "base/buffer.h"

typedef VEC(char *) name_vec;

/* The sorted names in FOLDER/CHILD that match `pattern` in any letter case. A folder that cannot be
 * read has none. */
MUST_CHECK struct error *sysfs_list(const char *folder, const char *child, const char *pattern,
                                    name_vec *names);
void names_deinit(name_vec *names);

/* Replaces `line` with the first line of the file at a formatted path; empty if it cannot be read.
 */
MUST_CHECK PRINTF(2, 3) struct error *sysfs_read_line(struct buffer *line, const char *format, ...);
