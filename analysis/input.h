/* Reads one file of any format that prof knows, telling them apart by content. */
#pragma once

#include "profile/profile.h"

/* A path of "-" is standard input. `symfs` is the root under which the programs of a perf.data file
 * are found, or NULL. */
MUST_CHECK struct error *input_read(const char *path, const char *symfs, struct profile *profile,
                                    const struct sample_sink *sink, struct warnings *warnings);
