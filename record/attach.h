/* Running processes and threads (-p, -t) and whole CPUs (-a, -C) as a session's subject. */
#pragma once

#include "record/measurement.h"

/* Each opens the measurement on its kind of subject, and tells the pipeline what runs there. */
MUST_CHECK struct error *attach_to_tasks(const struct record_options *options,
                                         struct measurement *measurement, struct tracer *tracer);
MUST_CHECK struct error *attach_to_cpus(const struct record_options *options,
                                        struct measurement *measurement);

/* Whether all that -p or -t named has ended. */
bool attach_has_ended(const struct record_options *options);
/* A descriptor that is readable once one of those that still live has ended; or -1. */
int attach_open_living(const struct record_options *options);
