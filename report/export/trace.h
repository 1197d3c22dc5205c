/* The Trace Event format, which Perfetto and chrome://tracing open: each thread's stacks along
 * time, its waits with an arrow from each waker, and the number of running threads. */
#pragma once

#include "analysis/view.h"

/* The view's aggregate has kept its samples. Processes are named by their command lines. */
MUST_CHECK struct error *trace_write(const struct view *view, bool show_arguments, FILE *out);
