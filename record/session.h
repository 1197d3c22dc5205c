/* One run of the recorder, from opening the events to finishing the file. */
#pragma once

#include "ingest/pipeline.h"
#include "record/options.h"

struct record_status {
    struct sample_totals totals;
    uint64_t elapsed, file_size; /* with --rotate, of all files together */
    uint64_t paused; /* the part of `elapsed` that -D and --control left out; set at the end */
    uint64_t files;  /* that --rotate has finished */
    bool wrote_file; /* and not a stream or a device */
    bool target_ended;
    int target_status; /* as waitpid gives it; 0 if there was no command, or prof ended it */
    int interrupted;   /* the signal that asked prof to stop, or 0 */
};

struct record_observer {
    struct notes notes; /* hears each remark as it is made */
    /* Called a few times a second, and with NULL when the terminal must be given back. */
    void (*progress)(void *context, const struct record_status *status);
    void *context;
    /* Whether it can be told something without waiting. If not, the run goes on first. */
    bool (*is_ready)(void);
};

/* Records into an empty profile, which afterwards holds the events and losses; if there is no
 * output, also the threads and counts. If it fails while the target runs, it keeps what it has
 * written, and lets the target finish before it returns. Signals and limits are then as it found
 * them, so it can be called again. */
MUST_CHECK struct error *record_run(const struct record_options *options,
                                    const struct record_observer *observer, struct profile *profile,
                                    struct record_status *status);
