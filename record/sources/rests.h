/* When each thread rested, for recordings whose samples leave out the kernel. A time without
 * samples is then either a sleep or a system call, and only the thread's CPU time tells which.
 * /proc has that without interrupting the thread, and is asked a few times a second. */
#pragma once

#include "record/sources/source.h"

/* Whether a recording needs it. --off-cpu knows the same more exactly. */
bool rests_are_wanted(const struct source_context *context);
MUST_CHECK struct error *rests_source_create(const struct source_context *context,
                                             struct record_source *source);
