/* The one symbolizer: gives a profile's locations their frames, for recorder and reporter alike.
 * It works once for each location, and takes names only from a file whose identity matches. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/jit/perf_map.h"

enum debug_depth {
    DEBUG_NONE, /* function names are enough */
    DEBUG_OWN,  /* lines and inline frames from DWARF in an object or next to it */
    DEBUG_ALL,  /* from debug folders and debuginfod too */
};

/* What the recorder has kept for an object; either may be NULL. */
struct held {
    const struct elf_file *file;
    const struct jit_source *jit;
};

typedef VEC(struct held) held_list;

/* A `held_file` whose context is a held_list, by object id. */
struct held held_in_list(void *context, uint32_t object);

struct symbolize_options {
    enum debug_depth depth;
    string_vec debug_directories;
    const char *symfs; /* goes before each object's path; may be NULL */

    /* The recorder's. With it, nothing is downloaded, and warnings become the profile's remarks. */
    struct held (*held_file)(void *context, uint32_t object);
    void *context;
};

/* Afterwards every location has at least one frame. Names that it already has are kept unless
 * better ones are found. */
MUST_CHECK struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                                   const struct notes *notes);
