/* Names and publishes finished intervals, in order, on a thread of its own, so that the rings never
 * wait for that. It shares only the images of mapped files with the recorder, and opens its own
 * libelf and libdw handles on them. */
#pragma once

#include "profile/format/writer.h"
#include "record/output/rotated_files.h"
#include "symbols/symbolize.h"

/* All of it but the names is in its file already. */
struct interval {
    struct profile profile;
    struct writer *writer;
    held_list held; /* must stay valid until the interval is finished */
    struct rotated_file file;
    struct interval *next;
};

void interval_destroy(struct interval **pointer);

struct finished {
    uint64_t intervals; /* whether or not they could be published */
    uint64_t bytes;     /* that finishing has added to their files */
};

struct finisher;

/* Call this before any event is open, or the thread would inherit it; and with the recorder's
 * signals blocked. The set of files outlives it. */
MUST_CHECK struct error *finisher_create(struct rotated_files *files, struct finisher **finisher);
/* Finishes what is waiting first. */
void finisher_destroy(struct finisher *finisher);

/* Takes the interval over. */
void finisher_add(struct finisher *finisher, struct interval *interval);
/* Waits until all are finished. */
void finisher_wait(struct finisher *finisher);
/* Tells how far it is, passes on the remarks that naming has added, and returns a failure once. */
MUST_CHECK struct error *finisher_collect(struct finisher *finisher, const struct notes *notes,
                                          struct finished *finished);
