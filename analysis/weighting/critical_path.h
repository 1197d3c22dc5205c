/* --critical-path: a sample weighs only if its thread was on the path (path_walk.h) at the time.
 * Waits on the path become samples at their own stacks, or go to rivals for the CPU (rivals.h). The
 * weights add up to the path's length. */
#pragma once

#include "analysis/weighting/path_walk.h"
#include "analysis/weighting/weighing.h"

struct critical_path {
    path_steps steps; /* by thread, then by time */
    struct path_links links;
    uint64_t length;
    uint64_t unknown;   /* the part in waits whose waker is not known, or in lost time */
    uint64_t guessed;   /* of that, the part that was reached through a likely waker */
    uint64_t delayed;   /* the part in waits for a CPU */
    uint64_t of_rivals; /* of that, the part that goes to the threads that had it */
    uint64_t spun;      /* the part in spins that could not be followed */
    uint64_t summed;    /* the part where the order of waits is not known */
};

MUST_CHECK struct error *critical_path_weigh(const struct weighing *weighing,
                                             struct critical_path *path);
