/* Why counted cost can be in no sample. Such cost has the stack [unsampled];[CAUSE]. */
#pragma once

#include <stdbool.h>

#define UNSAMPLED "[unsampled]"

enum gap_cause { GAP_SHORT_THREADS, GAP_LOST, GAP_KERNEL, GAP_THROTTLED, GAP_OTHER, GAP_CAUSES };

const char *gap_cause_marker(enum gap_cause cause);
/* Whether a frame's name is [unsampled] or one of its causes. */
bool unsampled_has_marker(const char *name);
