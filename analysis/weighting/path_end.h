/* The thread in which the critical path ends: that of the command if it ended within the recording,
 * and otherwise the busiest. */
#pragma once

#include "analysis/weighting/stretches.h"

/* `start` and `end` are the recording's. */
MUST_CHECK struct error *path_end_choose(const struct profile *profile, uint64_t start,
                                         uint64_t end, uint32_t *thread);
/* Whether, as a pause began, the thread lived and awaited no other. */
bool path_end_suits(struct stretches *stretches, uint32_t thread, uint64_t time);
/* The end of the part of a run before a pause: of the threads that lived at its end, the one that
 * was blocked least. NO_ID if there is none. */
uint32_t path_end_before_pause(const struct stretches *stretches, uint64_t from, uint64_t to);
