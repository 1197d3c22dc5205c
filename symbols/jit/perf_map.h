/* Reads a perf map as it grows. Each line is "START SIZE NAME", with the numbers in hexadecimal.
 *
 * Lines have no times, but one that is new since the last look was written after that look, and by
 * the file's modification time. The last line was written at that time. */
#pragma once

#include "symbols/jit/code_table.h"

#include <sys/stat.h>

/* Zeroed, it has read nothing. */
struct perf_map {
    struct code_table table;
    uint64_t offset; /* after the last whole line */
    /* These tell a file that has grown from one that was written anew. */
    uint64_t inode;
    char tail[64];
    size_t tail_size;
};

/* Adds the lines that came between two looks, whose times are since the Unix epoch. */
MUST_CHECK struct error *perf_map_read(struct perf_map *map, int fd, const struct stat *status,
                                       uint64_t last_look, uint64_t now);
