/* A command as a session's subject: choosing its engine, and starting it. */
#pragma once

#include "record/measurement.h"

/* Forks the command, which waits before its exec, and opens the measurement on it. It may also be
 * waiting already, after target_load(). */
MUST_CHECK struct error *launch_prepare(const struct record_options *options,
                                        struct measurement *measurement, struct tracer *tracer);
/* Lets the tracer's target, which has been forked, run its command. */
MUST_CHECK struct error *launch_run(char **command, struct tracer *tracer);
