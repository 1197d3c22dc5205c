/* What is wanted of a search for an object's files, and where it may look. */
#pragma once

#include "base/warning.h"
#include "symbols/elf/elf_file.h"

struct file_search {
    const char *path; /* as recorded */
    struct file_identity identity;
    bool is_vdso;
    const char *symfs;            /* goes before each path; may be NULL */
    string_vec debug_directories; /* borrowed */
    bool may_download;
    struct warnings *warnings; /* for progress, and for files that are refused */
};
