/* With more jobs than CPUs, the critical path waits for a CPU that another recorded thread has, and
 * it is that thread's work that delays the end. A wait does not say which CPU it was for, so that
 * is taken from the waiter's nearest sample. Where waits were summed, their moments are unknown.
 *
 * Making a rival faster helps only if it then leaves the CPU sooner. So its work counts only up to
 * the last time that it ran out of work while the threads that it delayed still had some. */
#pragma once

#include "analysis/weighting/path_walk.h"
#include "analysis/weighting/weighing.h"

/* Adds the samples that kept the path from a CPU, and sets `of_rivals` in the steps that they stand
 * for. The samples are in time order. */
MUST_CHECK struct error *rivals_weigh(const struct weighing *weighing, path_steps *steps);
