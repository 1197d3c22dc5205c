/* Reads several files into one profile, and refuses to add what does not measure the same. */
#pragma once

#include "profile/profile.h"

/* Adds one file to the profile. */
typedef struct error *merge_reader(void *context, const char *path);

/* `event` is the one that will be shown, or NULL for the first that was sampled. The total of an
 * event that only some of the files counted becomes incomplete. */
MUST_CHECK struct error *merge_files(struct profile *profile, const char *const *paths,
                                     size_t count, const char *event, merge_reader *read,
                                     void *context);
