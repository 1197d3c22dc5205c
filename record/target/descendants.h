/* The processes that already run below others, for --tree. They are found by the parent that each
 * process in /proc names, since /proc/PID/task/TID/children is an option of the kernel. */
#pragma once

#include "base/vec.h"
#include "base/warning.h"

#include <sys/types.h>

/* Whether perf_event_open() refuses the task to this user. If so, errno says why. */
bool task_is_forbidden(pid_t tid);

/* Appends the living descendants of `pids` that are not among them yet. prof and its own children
 * are left out, and so, with a warning, is a process that this user may not measure. */
MUST_CHECK struct error *descendants_add(int_vec *pids, struct warnings *warnings);
