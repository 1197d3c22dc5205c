/* --latency: each moment is divided among the threads that ran in it, and [idle] has the rest. So
 * the weights add up to the length of the recording. */
#pragma once

#include "analysis/weighting/weighing.h"

MUST_CHECK struct error *elapsed_weigh(const struct weighing *given,
                                       struct parallelism *parallelism);
