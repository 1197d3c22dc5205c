/* Makes one recording of several that followed each other, as the intervals of one run do. */
#pragma once

#include "profile/profile.h"

/* Leaves the profile with one source, from the start of its first to the end of its last. */
void profile_join_sources(struct profile *profile);

/* Writes a profile that has one source, with its samples, as a finished file. */
MUST_CHECK struct error *profile_write(struct profile *profile, const struct sample *samples,
                                       size_t count, int fd, const char *path);
