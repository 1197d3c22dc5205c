/* The steps that join a measurement to its recording. */
#pragma once

#include "record/measurement.h"
#include "record/output/recording.h"

/* Begins the first interval, and starts the measurement. */
MUST_CHECK struct error *intervals_start(struct measurement *measurement,
                                         struct recording *recording);
/* Writes all that is new. */
MUST_CHECK struct error *intervals_flush(struct measurement *measurement,
                                         struct recording *recording);
/* A large program, or a runtime's compiler, never stops showing new stacks and names. If there
 * are many, this frees what is kept for each, so that memory follows the time between two calls. */
MUST_CHECK struct error *intervals_forget(struct measurement *measurement,
                                          struct recording *recording);
/* Frees what it cheaply can, so that the memory for naming does not come on top. */
MUST_CHECK struct error *intervals_make_room(struct measurement *measurement,
                                             struct recording *recording);
/* Ends the interval and begins the next, unless too many are waiting for their names. */
MUST_CHECK struct error *intervals_rotate(struct measurement *measurement,
                                          struct recording *recording);
