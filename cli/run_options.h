/* The option group that `record` and `stat` share, for a struct record_options. */
#pragma once

#include "cli/options.h"
#include "record/session.h"

extern const struct option_spec run_option_specs[];

/* "500ms", "1.5s", "2m" as nanoseconds; a bare number is in `bare_unit`. */
MUST_CHECK struct error *run_options_parse_time(const char *text, uint64_t bare_unit,
                                                uint64_t *time);

/* Refuses options that contradict each other, or name nothing to measure. */
MUST_CHECK struct error *run_options_check(const struct command *command,
                                           const struct record_options *options);
void run_options_deinit(struct record_options *options);

/* What prof exits with after a run that it did not fail itself. */
int run_exit_status(const struct record_status *status);
/* As an exit status it is 130. But a shell goes on with its loop or script unless its child has
 * died of the Ctrl-C, so prof does as the command did. */
enum { EXIT_BY_CTRL_C = 256 + 130 };
