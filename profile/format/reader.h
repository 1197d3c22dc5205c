/* Reads prof.data into a profile, beside whatever that already holds. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* Whether a file that starts with these bytes (16 are enough) is a recording of ours. */
bool reader_recognizes(const void *start, size_t size);

/* A sample reaches the sink after all that it refers to, but before any location has names.
 * A file that is cut or damaged is no error: what can be trusted is read, a warning says so, and
 * its source is not `finished`. */
MUST_CHECK struct error *reader_read(struct input *input, struct profile *profile,
                                     const struct sample_sink *sink, struct warnings *warnings);
