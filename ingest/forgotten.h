/* What a long recording keeps of the locations that it forgets (writer_forget()): the addresses
 * that have no name yet. They come back when the file is about to be named, and are written a
 * second time. A reader makes one location of the two, and so the earlier stacks get the name. */
#pragma once

#include "ingest/modules.h"

struct forgotten_object {
    struct unwind_module *module; /* NULL for generated code, whose module may have another stamp */
    u64_vec seen, restored;       /* sorted; see `restored` in struct location */
};

/* Zeroed, it is empty. */
struct forgotten {
    struct profile identities; /* has only objects, with the ids of `objects` */
    VEC(struct forgotten_object) objects;
};

void forgotten_deinit(struct forgotten *forgotten);

/* Replace the id of a profile's object with one that outlasts forgetting, and back. */
MUST_CHECK struct error *forgotten_keep_object(struct forgotten *forgotten,
                                               const struct profile *profile, uint32_t *object);
MUST_CHECK struct error *forgotten_recall_object(const struct forgotten *forgotten,
                                                 struct profile *profile, uint32_t *object);

MUST_CHECK struct error *forgotten_keep_unnamed(struct forgotten *forgotten,
                                                const struct profile *profile,
                                                const module_list *module_of_object);
/* Adds every address to the profile that `modules` fills, and is then empty. */
MUST_CHECK struct error *forgotten_recall_all(struct forgotten *forgotten, struct modules *modules,
                                              struct profile *profile);
