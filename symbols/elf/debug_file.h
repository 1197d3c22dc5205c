/* Finding an object's own file, and those that hold its debug information. Each search stores NULL
 * unless it finds a file whose identity matches. */
#pragma once

#include "symbols/elf/file_search.h"

/* The program or library itself: at its path, or by its build id in perf's cache. `differs` tells
 * that another file is at the path. */
MUST_CHECK struct error *find_object_file(const struct file_search *search, struct elf_file **found,
                                          bool *differs);
/* Its separate debug file, next to it or in a debug folder. `own` is its file, or NULL. */
MUST_CHECK struct error *find_debug_file(const struct file_search *search,
                                         const struct elf_file *own, struct elf_file **found,
                                         bool *is_neighbour);
/* The file that dwz made for `debug`, whose name is stored in `wanted`; NULL if it needs none. */
MUST_CHECK struct error *find_shared_file(const struct file_search *search,
                                          const struct elf_file *debug, struct elf_file **found,
                                          const char **wanted);

/* The .dwp file with the split units of `debug`. */
MUST_CHECK struct error *find_package(const struct file_search *search,
                                      const struct elf_file *debug, struct elf_file **found);
/* For a file at `path` in a container, whose `root` can be reached only while it runs: opens its
 * debug files there now, and keeps them with the file. */
MUST_CHECK struct error *hold_debug_files(struct elf_file *own, const char *root, const char *path);
/* The symbols that are packed in .gnu_debugdata. */
MUST_CHECK struct error *unpack_debug_data(const struct file_search *search,
                                           const struct elf_file *own, struct elf_file **found);
