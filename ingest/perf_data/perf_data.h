/* Reads the perf.data of Linux perf, in file or pipe form, through the recorder's own pipeline. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* Whether a file that starts with these bytes (8 are enough) was written by perf. */
bool perf_data_recognizes(const void *start, size_t size);

/* Like reader_read(): it adds to what the profile holds, and a file that is cut or damaged gives
 * its good part, a warning, and a source that is not `finished`. `symfs`, unless NULL, goes before
 * the path of each program. */
MUST_CHECK struct error *perf_data_read(struct input *input, const char *symfs,
                                        struct profile *profile, const struct sample_sink *sink,
                                        struct warnings *warnings);
