/* One file may have several functions of one name: methods of two classes, a getter and its setter,
 * or Rust's closures. They are parted by where they start. Those with one start are copies or
 * instances of one function.
 *
 * Merged recordings may be of two versions of the file, in which one function has two starts, and
 * two may have the same. That shows in starts that no run has both of, and those stay one routine.
 */
#pragma once

#include "analysis/naming/routine.h"

/* How a function was sampled, with its children. */
struct presence {
    uint64_t runs; /* a bit for each, modulo 64 */
    uint64_t samples;
};

struct twin_search {
    const struct profile *profile;
    const flag_vec *used;            /* by function */
    const struct presence *presence; /* likewise; NULL if there is one recording */
    id_vec *routine_of_function;
    routine_vec *routines;
};

bool routine_may_have_twin(const struct routine *routine);
/* Adds a routine for each further twin, and gives all their `start` and `position`. */
MUST_CHECK struct error *twins_part(const struct twin_search *search);
