/* Names and publishes finished intervals, in order, on a thread of its own, so that the rings never
 * wait for that. It shares only the images of mapped files with the recorder, and opens its own
 * libelf and libdw handles on them. */
#pragma once

#include "record/output/interval.h"
#include "record/output/rotated_files.h"

struct finished {
    uint64_t intervals; /* whether or not they could be published */
    uint64_t bytes;     /* that finishing has added to their files */
};

struct symbolize_thread;

/* Call this before any event is open, or the thread would inherit it; and with the recorder's
 * signals blocked. `files` outlives it. */
MUST_CHECK struct error *symbolize_thread_create(struct rotated_files *files,
                                                 struct symbolize_thread **worker);
/* Finishes what is waiting first. */
void symbolize_thread_destroy(struct symbolize_thread *worker);

/* Takes the interval over. */
void symbolize_thread_add(struct symbolize_thread *worker, struct interval *interval);
/* Waits until all are finished. */
void symbolize_thread_wait(struct symbolize_thread *worker);
/* Tells how far it is, passes on the warnings of the finished files, and returns a failure once. */
MUST_CHECK struct error *symbolize_thread_collect(struct symbolize_thread *worker,
                                                  struct warnings *warnings,
                                                  struct finished *finished);
