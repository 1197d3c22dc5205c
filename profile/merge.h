/* Reads several files into one profile, and refuses to add what does not measure the same. */
#pragma once

#include "profile/profile.h"

/* `event` is the one that will be shown, or NULL for the first that was sampled. The total of an
 * event that only some of the files counted becomes incomplete. */
MUST_CHECK struct error *merge_files(const char *const *paths, size_t count, const char *event,
                                     const char *symfs, struct profile *profile,
                                     const struct sample_sink *sink);
