/* The one symbolizer: gives a profile's locations their frames, for recorder and reporter alike.
 * It works once for each location, and takes names only from a file whose identity matches. */
#pragma once

#include "symbols/elf_file.h"

enum debug_depth {
    DEBUG_NONE, /* function names are enough */
    DEBUG_OWN,  /* lines and inline frames from objects that carry their own DWARF */
    DEBUG_ALL,  /* from separate debug files too */
};

struct symbolize_options {
    enum debug_depth depth;
    string_vec debug_directories;
    const char *symfs; /* goes before each object's path; may be NULL */

    /* The recorder's: the file that it holds for each object id, or NULL. When this is set, the
     * addresses belong to the running kernel and its processes. */
    struct elf_file *(*held_file)(void *context, uint32_t object);
    void *context;
};

/* Afterwards every location has at least one frame. Names that it already has are kept unless
 * better ones are found. */
MUST_CHECK struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                                   const struct notes *notes);
