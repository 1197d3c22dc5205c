/* One run of the recorder, from opening the events to finishing the file. */
#pragma once

#include "record/observer.h"
#include "record/options.h"

/* Records into an empty profile, which afterwards holds the events and losses; if there is no
 * output, also the threads, counts and warnings. If it fails while the target runs, it keeps what
 * it has written, and lets the target finish before it returns. Signals and limits are then as it
 * found them, so it can be called again. */
MUST_CHECK struct error *record_run(const struct record_options *options,
                                    const struct record_observer *observer, struct profile *profile,
                                    struct record_status *status);
