/* How deep the symbolizer looks, and where it finds files. */
#pragma once

#include "profile/profile.h"
#include "symbols/elf/elf_file.h"

enum debug_depth {
    DEBUG_NONE, /* function names are enough */
    DEBUG_OWN,  /* lines and inline frames from DWARF in an object or next to it */
    DEBUG_ALL,  /* from debug folders and debuginfod too */
};

/* What the recorder has kept for an object; it may be NULL. */
struct held {
    const struct elf_file *file;
};

typedef VEC(struct held) held_list;

struct symbolize_options {
    enum debug_depth depth;
    string_vec debug_directories;
    const char *symfs; /* goes before each object's path; may be NULL */
    bool use_cache;    /* see cache/cached_frames.h */

    /* The recorder's, by object id; or NULL. With it, nothing is downloaded. */
    const held_list *held;
    struct open_objects *open_objects; /* with `held`; or NULL */
};

static inline struct held held_for(const struct symbolize_options *options, uint32_t object)
{
    return options->held && object < options->held->len ? options->held->at[object]
                                                        : (struct held){0};
}
