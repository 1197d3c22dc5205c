/* The state that the parts of a session share: set-up, its subject, the loop, and the file. */
#pragma once

#include "profile/writer.h"
#include "record/control.h"
#include "record/counts/counts.h"
#include "record/output.h"
#include "record/procfs.h"
#include "record/session.h"
#include "record/target.h"

struct session {
    const struct record_options *options;
    const struct record_observer *observer;
    struct profile *profile;
    struct record_status *status;
    size_t remarks_told;

    event_list events;
    struct watch watch;
    struct target target;
    struct tracer tracer;
    struct control control;
    struct pipeline pipeline;
    struct rings rings;
    struct counts counts;
    bool measured;   /* it has been enabled at some time */
    bool terminated; /* prof has told the command to end */

    struct output output;
    struct writer *writer; /* NULL if there is no file */
};

/* The profile's time. */
uint64_t session_now(const struct session *session);
/* Passes new remarks on, and brings the status and the losses up to date. */
void session_publish(struct session *session);

void session_mark_start(struct session *session);
/* Opens the samplers and the engine's counters on what the watch names. */
MUST_CHECK struct error *session_open_events(struct session *session,
                                             const struct counts_engine *engine);
void session_close_events(struct session *session);
/* Starts or pauses counting and sampling. */
void session_enable(struct session *session, bool enable);
/* Deals with children and tracees that have ended or stopped. Does not wait. */
MUST_CHECK struct error *session_reap(struct session *session);
/* Why ptrace was refused for a process, to follow its name. */
const char *session_explain_refusal(pid_t pid);

/* Each opens the events on its kind of subject. */
MUST_CHECK struct error *launch_prepare(struct session *session);
MUST_CHECK struct error *attach_to_tasks(struct session *session);
MUST_CHECK struct error *attach_to_cpus(struct session *session);
/* Runs the command, whether or not it is the subject. */
MUST_CHECK struct error *launch_run(struct session *session);
/* Whether all that -p or -t named has ended. */
bool attach_has_ended(const struct session *session);

/* Drains the rings until the subject ends, the time is up, or somebody asks for the end. */
MUST_CHECK struct error *session_loop(struct session *session);
/* Waits for the target after the recording is over, unless another signal comes first. If it
 * has to wait, it tells of the failure, which may be NULL, now. */
void session_await_target(struct session *session, const struct error *failure);

MUST_CHECK struct error *recording_open(struct session *session);
MUST_CHECK struct error *recording_start(struct session *session);
MUST_CHECK struct error *recording_add_sample(struct session *session, const struct sample *sample);
MUST_CHECK struct error *recording_flush(struct session *session);
MUST_CHECK struct error *recording_finish(struct session *session);
void recording_close(struct session *session);
