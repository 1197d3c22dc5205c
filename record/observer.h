/* What the recorder tells its caller, during a run and after it. */
#pragma once

#include "ingest/pipeline.h"

struct record_status {
    struct sample_totals totals;
    uint64_t elapsed, file_size; /* with --rotate, of all files together */
    uint64_t paused; /* the part of `elapsed` that -D and --control left out; set at the end */
    uint64_t files;  /* that --rotate has finished */
    bool wrote_file; /* and not a stream or a device */
    bool expired;    /* --duration or `stop` ended the run, and with it any command */
    bool target_ended;
    int target_status; /* as waitpid gives it; 0 if there was no command, or prof ended it */
    int interrupted;   /* the signal that asked prof to stop, or 0 */
    bool by_keyboard;  /* so the shell got it too */
};

/* Zeroed, it hears nothing. */
struct record_observer {
    struct warnings *warnings;
    /* Called a few times a second, and with NULL when the terminal must be given back. */
    void (*progress)(void *context, const struct record_status *status);
    void *context;
    /* False while a write to standard error could block: ptraced threads would stall. */
    bool (*is_ready)(void);
};

/* Holds warnings back while the observer is not ready. Zeroed but for the observer, it is empty. */
struct observer_queue {
    const struct record_observer *observer;
    struct warnings warnings;
    size_t delivered;
};

/* With `may_block`, it does not ask whether the observer is ready. */
void observer_deliver(struct observer_queue *queue, bool may_block);
/* Does nothing unless the observer is ready. */
void observer_show_progress(const struct record_observer *observer,
                            const struct record_status *status);
void observer_release_terminal(const struct record_observer *observer);
