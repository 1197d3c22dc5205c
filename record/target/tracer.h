/* Follows processes with ptrace, only to learn of each thread's birth before it runs. Only
 * `--counts trace` uses it. Signals and job control pass through. If prof dies, the kernel lets all
 * go. */
#pragma once

#include "base/index.h"
#include "record/target/target.h"

/* Any may be NULL. The thread is stopped during each call, or gone. */
struct tracer_hooks {
    struct error *(*born)(void *context, pid_t tid);
    /* Also for a thread that was killed before `born`. */
    struct error *(*exited)(void *context, pid_t tid);
    /* Thread `former` has called exec, and is now the only one of `pid`. */
    struct error *(*execed)(void *context, pid_t pid, pid_t former);
    void *context;
};

/* What becomes of a thread that stops. */
enum tracer_mode { TRACER_RESUMES, TRACER_HOLDS, TRACER_RELEASES };

/* Zeroed but for `target`, it traces nothing. */
struct tracer {
    struct target *target; /* it may be reaped here */
    struct tracer_hooks hooks;
    enum tracer_mode mode;
    struct id_map tracees; /* tid to its state */
    bool behind;           /* tracer_serve() has left work for its next call */
};

/* Starts to trace a thread, and later its offspring. Stores 0, or the errno of a refusal. */
MUST_CHECK struct error *tracer_seize(struct tracer *tracer, pid_t tid, int *refusal);
/* Traces all threads of a running process, and holds them still until tracer_thaw(). */
MUST_CHECK struct error *tracer_freeze(struct tracer *tracer, pid_t pid, int *refusal);
void tracer_thaw(struct tracer *tracer);
/* Deals with stops and exits so far; call it after SIGCHLD, and while `behind`. Does not wait. */
MUST_CHECK struct error *tracer_serve(struct tracer *tracer);
/* The same, and sees whether an untraced target has ended. */
MUST_CHECK struct error *tracer_reap(struct tracer *tracer);
/* Lets all threads go. One that cannot be stopped now goes at a later tracer_serve(). */
MUST_CHECK struct error *tracer_release(struct tracer *tracer);
void tracer_deinit(struct tracer *tracer);

bool tracer_has(const struct tracer *tracer, pid_t tid);
/* Whether a traced process is in a job-control stop. */
bool tracer_is_suspended(const struct tracer *tracer, pid_t pid);

static inline bool tracer_is_idle(const struct tracer *tracer)
{
    return !tracer->tracees.entries.len;
}
