/* One run under `prof stat`: counted, with no samples and no file. */
#pragma once

#include "analysis/counts/count_table.h"
#include "record/session.h"

struct counted_run {
    struct profile profile;
    struct count_table counts;
    struct record_status status;
};

/* `run` starts zeroed, and needs its deinit after a failure too. `warnings` may be NULL. */
MUST_CHECK struct error *count_once(const struct record_options *options, struct warnings *warnings,
                                    struct counted_run *run);
void counted_run_deinit(struct counted_run *run);
/* Whether a signal ended it, so that its counts would spoil a mean. */
bool counted_run_is_cut_short(const struct counted_run *run);

static inline uint64_t counted_run_elapsed(const struct counted_run *run)
{
    return run->status.elapsed - run->status.paused;
}

/* Standard input, which each run of a series must find as the first did. */
struct shared_input {
    off_t start;     /* -1 unless it is a file */
    char next[4096]; /* what a pipe held before the last run */
    size_t size;
};

struct shared_input shared_input_find(void);
/* Comes before each run. It fails if the last one has read from a pipe. */
MUST_CHECK struct error *shared_input_restore(struct shared_input *input);

/* Of a series. Zeroed, it has seen none. */
struct failed_runs {
    uint64_t runs, failures;
    uint64_t first; /* that failed, and its status */
    int status;
};

void failed_runs_see(struct failed_runs *failed, uint64_t number, int status);
/* `subject` follows the word "runs", with its space. */
MUST_CHECK struct error *failed_runs_tell(const struct failed_runs *failed, const char *subject,
                                          struct warnings *warnings);
