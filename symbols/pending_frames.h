/* The frames of one object's locations, on their way into the profile. They wait here until the
 * files that they came from have proved sound, and until all namesakes are known. */
#pragma once

#include "profile/profile.h"
#include "symbols/object_symbols.h"

struct pending_location {
    uint32_t id;
    enum naming naming;
    size_t count;
    uint64_t start; /* of its function, for a name if it has none */
};

/* The frames' strings are borrowed. Zeroed, it is empty. */
struct pending_frames {
    VEC(struct pending_location) locations;
    source_frames frames;
};

MUST_CHECK struct error *pending_frames_add(struct pending_frames *pending,
                                            struct pending_location location,
                                            const struct source_frame *frames);
/* Gives the locations their frames, but for those that already have better ones. */
MUST_CHECK struct error *pending_frames_commit(const struct pending_frames *pending,
                                               struct profile *profile, uint32_t object);
void pending_frames_deinit(struct pending_frames *pending);

bool location_is_nameless(const struct profile *profile, const struct location *location);
