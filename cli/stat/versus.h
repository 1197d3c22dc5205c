/* `prof stat --vs`: runs two commands in rounds, and gathers their totals. */
#pragma once

#include "analysis/counts/paired_runs.h"
#include "cli/stat/command_pair.h"
#include "record/options.h"

/* Zeroed, it is ready. */
struct versus {
    struct command_pair commands;
    struct profile profile;    /* the events, and the notes of all runs */
    struct paired_runs paired; /* a row for each event, then one for the elapsed time */
    int exit_status;           /* the last that was not 0 */
};

/* The new command is the one in `options`. After a failure, the rounds before it are still there.
 * `warnings` may be NULL. */
MUST_CHECK struct error *versus_run(struct versus *versus, const char *old_command,
                                    const struct record_options *options, uint64_t rounds,
                                    struct warnings *warnings);
void versus_deinit(struct versus *versus);
