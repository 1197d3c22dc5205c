/* `prof stat -I`: the counts of each interval, printed as it ends. */
#pragma once

#include "record/options.h"
#include "report/text/stat.h"

/* `result` has `until`. */
typedef struct error *interval_printer(void *context, const struct stat_result *result);

/* Runs what the options say, whose `rotate` is the interval. As recorder_fork() does, it returns in
 * two processes: the one that has printed nothing has only to exit. */
MUST_CHECK struct error *stat_intervals(struct record_options *options, struct warnings *warnings,
                                        interval_printer *print, void *context, int *exit_status);
