/* One file's worth of a run: the whole run, or with --rotate a part of it. It owns the profile that
 * the pipeline fills, and the writer that appends that to the file. */
#pragma once

#include "base/staged_file.h"
#include "profile/format/writer.h"
#include "symbols/symbolize_options.h"

struct interval {
    struct profile profile;
    struct writer *writer;
    struct staged_file file; /* only with --rotate */
    held_list held;          /* set when it ends; the files stay open until it is finished */
    bool has_forgotten;      /* its profile lacks some of what the file has */
    struct interval *next;   /* in the queue of the thread that names them */
};

/* Starts a profile with the description's source, labels and events. It has no writer yet. */
MUST_CHECK struct error *interval_create(const struct profile *description, uint64_t start,
                                         struct interval **interval);
void interval_destroy(struct interval **pointer);
/* Names its locations, and marks the file finished. `objects` may be NULL. */
MUST_CHECK struct error *interval_finish(struct interval *interval, struct open_objects *objects);
