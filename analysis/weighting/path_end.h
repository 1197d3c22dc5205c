/* The thread in which the critical path ends: that of the command if it ended within the recording,
 * and otherwise the busiest. */
#pragma once

#include "profile/profile.h"

/* `start` and `end` are the recording's. */
MUST_CHECK struct error *path_end_choose(const struct profile *profile, uint64_t start,
                                         uint64_t end, uint32_t *thread);
