/* Whether a thread that sleeps in poll() or select() can be woken only through a pipe, as one that
 * sleeps in read() or write() on a pipe can. Its stack does not say; the call's arguments do. */
#pragma once

#include "base/procfs.h"

bool polls_only_pipes(pid_t tid, const struct system_call *call);
