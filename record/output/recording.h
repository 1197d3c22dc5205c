/* Where a run goes: one file, a series of them with --rotate, or for `prof stat` only memory.
 *
 *     open, then for each interval: begin, flush as often as wanted, end; then finish, close
 *
 * Times are the profile's. */
#pragma once

#include "ingest/pipeline.h"
#include "record/output/output_file.h"
#include "record/output/symbolize_thread.h"

struct output_options {
    const char *path; /* NULL writes no file */
    bool rotates;
    uint64_t keep; /* how many rotated files stay; 0 for all */
    struct interval_taker taker;
};

/* Zeroed, it is closed. */
struct recording {
    struct output_options options;
    struct profile *description; /* without a file, it takes the threads and counts too */
    struct warnings *warnings;   /* hears of what naming and writing meet */
    struct memory_sink memory;
    struct output output;

    struct interval *present, *ended;
    bool committed; /* the target has started, so the file stays even after a failure */
    uint64_t earlier_losses[LOSS_KINDS];

    /* With --rotate. */
    struct rotated_files files;
    struct symbolize_thread *worker;
    uint64_t submitted, submitted_bytes;
    struct finished finished;
};

/* Makes sure that the file can be written. With --rotate it starts a thread, so no event may be
 * open yet. Close it after a failure too. */
MUST_CHECK struct error *recording_open(struct recording *recording,
                                        const struct output_options *options,
                                        struct profile *description, struct warnings *warnings);
void recording_close(struct recording *recording);

/* Starts an interval, and stores where the pipeline is to write. */
MUST_CHECK struct error *recording_begin(struct recording *recording, uint64_t start,
                                         struct pipeline_output *output);
/* Writes what is new. The warnings are the interval's, and the losses the whole run's. */
MUST_CHECK struct error *recording_flush(struct recording *recording,
                                         const struct warnings *warnings,
                                         const uint64_t losses[LOSS_KINDS]);
/* Puts the file in the place of any earlier one. */
MUST_CHECK struct error *recording_commit(struct recording *recording);
/* After the interval's last flush. Its profile stays readable until the next of the two below. */
MUST_CHECK struct error *recording_end(struct recording *recording, uint64_t end,
                                       const struct pipeline *pipeline);
/* With --rotate: has the ended interval named and published in the background. */
void recording_submit(struct recording *recording);
/* Names the last interval, and waits until every file is whole. `status` hears of a long wait. */
MUST_CHECK struct error *recording_finish(struct recording *recording, struct warnings *status);

/* Takes the news of files that were finished in the background, and their failure. */
MUST_CHECK struct error *recording_collect(struct recording *recording);
/* Whether so many intervals wait for their names that another should not end yet. */
bool recording_is_behind(const struct recording *recording);
/* Of all its files. */
uint64_t recording_size(const struct recording *recording);
/* Consumes an error, which may be NULL, and adds the remedy if a file could not grow. */
MUST_CHECK struct error *recording_explain(const struct recording *recording, struct error *error);
