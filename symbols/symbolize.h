/* The one symbolizer: gives a profile's locations their frames, for recorder and reporter alike.
 * It works once for each location, and takes names only from a file whose identity matches. */
#pragma once

#include "symbols/symbolize_options.h"

/* Afterwards every location has at least one frame. Names that it already has are kept unless
 * better ones are found. */
MUST_CHECK struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                                   struct warnings *warnings);
