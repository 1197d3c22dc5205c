/* Programs that tracing or counting would change, told from their files before they run. */
#pragma once

#include "base/error.h"

/* Stores why the process must not be traced, to follow its name, or NULL. */
MUST_CHECK struct error *ptrace_obstacle(pid_t pid, const char **reason);

/* Whether running the file would give this user another user's or group's rights, or
 * capabilities. The kernel withholds those under a tracer, and otherwise ends all counting. */
bool exec_gains_rights(const char *path);

/* Why ptrace was refused for a process, to follow its name. */
const char *ptrace_explain_refusal(pid_t pid);
