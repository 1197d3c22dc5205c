/* The command under measurement, and prof's own signals while it runs. The target starts with the
 * descriptors, limits, signal mask and dispositions that prof was given. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

struct target {
    pid_t pid; /* 0 until it has started */
    bool ended;
    int status; /* as waitpid gives it */

    int signal_fd; /* the signals that prof acts on; they are blocked */
    sigset_t given_mask;
    struct sigaction given_child_action;
    struct rlimit given_files;
};

/* Takes over prof's signals, and raises its limit on descriptors. */
MUST_CHECK struct error *target_init(struct target *target);
/* Leaves the target running, and the signals blocked: one may be pending. */
void target_deinit(struct target *target);

/* Returns once exec has succeeded, or with ERROR_EXEC. */
MUST_CHECK struct error *target_start(struct target *target, char **command);
/* Sets `ended` and `status` if it has ended. Does not wait. */
void target_poll(struct target *target);
