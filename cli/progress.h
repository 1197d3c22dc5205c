/* The recorder's progress line. It has the terminal's last row to itself, and the target's output
 * scrolls in the rows above, so neither overwrites the other. */
#pragma once

#include "record/session.h"

struct progress {
    unsigned short rows; /* of the terminal while the line is shown; else 0 */
};

/* For record_observer.progress, with a struct progress as its context. */
void progress_show(void *context, const struct record_status *status);
