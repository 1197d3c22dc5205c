/* The frames of one object's locations, on their way into the profile. They wait here until the
 * files that they came from have proved sound, and until all namesakes are known. */
#pragma once

#include "symbols/object_symbols.h"

struct drafted_location {
    uint32_t id;
    enum naming naming;
    size_t count;
    uint64_t start; /* of its function, for a name if it has none */
};

/* The frames' strings are borrowed. Zeroed, it is empty. */
struct draft {
    VEC(struct drafted_location) locations;
    code_frames frames;
};

MUST_CHECK struct error *draft_add(struct draft *draft, struct drafted_location location,
                                   const struct code_frame *frames);
/* Gives the locations their frames, but for those that already have better ones. */
MUST_CHECK struct error *draft_commit(const struct draft *draft, struct profile *profile,
                                      uint32_t object);
void draft_deinit(struct draft *draft);

bool location_is_nameless(const struct profile *profile, const struct location *location);
