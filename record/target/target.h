/* The command under measurement, and prof's own signals while it runs. The target starts with the
 * descriptors, limits, signal mask and dispositions that prof was given. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

struct target {
    pid_t pid; /* 0 until it is forked, and again if its exec fails */
    bool released, ended;
    bool is_loaded; /* it waits after its exec, and not before (load_pause.h) */
    int status;     /* as waitpid gives it */
    int line;       /* a socket to the child, until it runs the command */

    int signal_fd; /* the signals that prof acts on; they are blocked */
    sigset_t blocked, given_mask;
    struct sigaction given_child_action;
    struct rlimit given_files;
};

/* Takes over prof's signals, and raises its limit on descriptors. */
MUST_CHECK struct error *target_init(struct target *target);
/* Gives both back, and leaves the target running. Returns a signal that was waiting to end prof,
 * or 0. Safe if `signal_fd` is -1. */
int target_deinit(struct target *target);

/* Makes the process, which waits for target_release() before it runs the command. */
MUST_CHECK struct error *target_fork(struct target *target, char **command);
/* The same, but it waits only once the libraries of the command are loaded. */
MUST_CHECK struct error *target_load(struct target *target, char **command);
void target_release(struct target *target);
/* Waits a moment for the exec. If that has failed, so does this, with ERROR_EXEC. */
MUST_CHECK struct error *target_await_exec(struct target *target, const char *name, bool *started);
/* Ends a process that was never released. */
void target_abandon(struct target *target);

/* Sets `ended` and `status` if it has ended. Does not wait. Not for a target that is traced. */
void target_poll(struct target *target);
/* For whoever else waits for children: `pid` has ended. */
void target_reaped(struct target *target, pid_t pid, int status);

static inline bool target_runs(const struct target *target)
{
    return target->pid && !target->ended;
}
