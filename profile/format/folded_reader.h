/* Reads folded text, "root;caller;leaf WEIGHT", into a profile, beside whatever that already holds.
 * The text has no threads, times or objects, so it becomes one thread with one event, "folded". */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* Every location that it adds has its name. A line that is not a stack is an error. */
MUST_CHECK struct error *folded_read(struct input *input, struct profile *profile,
                                     const struct sample_sink *sink, struct warnings *warnings);
