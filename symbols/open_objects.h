/* Keeps the symbols and DWARF of objects open from one symbolize() to the next, for a recorder that
 * names the same programs every second. The recorder's own handles last only as long as an
 * interval, so each object is opened anew by its path, and one that is not there is not kept. */
#pragma once

#include "symbols/kernel/kallsyms.h"
#include "symbols/symbolize_options.h"

struct object_symbols;

struct open_object {
    struct object_symbols *code;
    char *path;
    unsigned idle_rounds;
};

/* Zeroed, it is empty. */
struct open_objects {
    VEC(struct open_object) all;
    struct kallsyms kernel; /* without modules, which come and go */
};

/* Stores NULL if the object cannot be kept. Otherwise its files have been found, and it may have
 * been loaded. */
MUST_CHECK struct error *open_objects_find(struct open_objects *objects,
                                           const struct profile *profile, uint32_t object,
                                           const struct symbolize_options *options,
                                           struct warnings *warnings, struct object_symbols **code);
/* Closes those that have not been asked for in the last few rounds. */
void open_objects_end_round(struct open_objects *objects);
void open_objects_deinit(struct open_objects *objects);
