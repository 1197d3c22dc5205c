/* Reads the text of `perf script` or `prof script` into a profile, beside whatever that holds. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* Looks at the first lines among the bytes that the input has at hand. */
bool script_recognizes(const struct input *input);

/* Every location that it adds has its name. */
MUST_CHECK struct error *script_read(struct input *input, struct profile *profile,
                                     const struct sample_sink *sink, struct warnings *warnings);
