/* The source files that a recording names, each read once and only if it is a regular file. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct source_file {
    bool found, reported;
    uint64_t modified;
    struct buffer text; /* each line ends with a NUL; tabs have become spaces */
    u64_vec starts;
};

/* Zeroed but for where to look, it is ready. */
struct source_files {
    const struct profile *profile;
    const char *symfs;             /* goes before a path; may be NULL */
    const string_vec *directories; /* each is tried first, with every tail of a path */
    VEC(struct source_file) files;
    struct id_map file_at;
};

/* `key` is the path's string in the profile. The result is valid until the next call; its lines for
 * longer. */
MUST_CHECK struct error *source_files_get(struct source_files *files, uint32_t key,
                                          struct source_file **file);
void source_files_deinit(struct source_files *files);
/* Counting from 1; NULL if there is no such line. */
const char *source_file_line(const struct source_file *file, uint32_t line);
