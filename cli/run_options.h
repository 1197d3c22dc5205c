/* The option group that `record` and `stat` share, for a struct record_options. */
#pragma once

#include "cli/options.h"
#include "record/session.h"

extern const struct option_spec run_option_specs[];

/* Refuses options that contradict each other, or name nothing to measure. */
MUST_CHECK struct error *run_options_check(const struct command *command,
                                           const struct record_options *options);
void run_options_deinit(struct record_options *options);

/* What prof exits with after a run that it did not fail itself. */
int run_exit_status(const struct record_status *status);
