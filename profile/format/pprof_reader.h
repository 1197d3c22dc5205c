/* Reads an unpacked pprof file into a profile, beside whatever that already holds. Each kind of
 * value is an event; threads come from the labels that prof writes. The samples have no times. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

/* The format has no magic number, so it takes the first few thousand bytes to tell. */
bool pprof_recognizes(const void *start, size_t size);

/* Every location that it adds has its name. */
MUST_CHECK struct error *pprof_read(struct input *input, struct profile *profile,
                                    const struct sample_sink *sink, struct warnings *warnings);
