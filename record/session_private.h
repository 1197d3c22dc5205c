/* The state that the parts of a session share: set-up, its subject, the loop, and the file. */
#pragma once

#include "profile/format/writer.h"
#include "record/output/output_file.h"
#include "record/session.h"
#include "record/sources/counts/counts.h"
#include "record/sources/counts/hotplug.h"
#include "record/sources/off_cpu/off_cpu.h"
#include "record/target/control.h"
#include "record/target/proc_records.h"
#include "record/target/target.h"

struct session {
    const struct record_options *options;
    const struct record_observer *observer;
    struct profile *profile;
    struct record_status *status;
    size_t remarks_told;
    struct strings told; /* the next interval's file may have the same remark */

    event_list events;
    struct watch watch;
    struct target target;
    struct tracer tracer;
    struct control control;
    struct pipeline pipeline;
    struct rings rings;
    struct counts counts;
    struct off_cpu *waits;
    uint64_t start; /* of the run, in the profile's time */
    bool told_of_hotplug;
    uint64_t paused_since; /* or 0 */
    bool measured;         /* it has been enabled at some time */
    bool terminated;       /* prof has told the command to end */
    bool started, stopped; /* the command runs, if there is one; the subject has been let go */

    struct output output;
    struct writer *writer;     /* NULL if there is no file */
    struct rotation *rotation; /* with --rotate, it stands in for `output` */
    uint64_t earlier_size, earlier_losses[LOSS_KINDS]; /* of the intervals that have ended */
};

/* The profile's time. */
uint64_t session_now(const struct session *session);
/* Not if that could block, while a traced subject depends on prof. */
bool session_may_tell(const struct session *session);
void session_give_terminal_back(const struct session *session);
/* Passes new remarks on, and brings the status and the losses up to date. */
void session_publish(struct session *session);

/* For struct notes, with the session as its context: tells the user, unless they have heard it. */
void session_tell(void *context, const char *text);
void session_total_losses(struct session *session);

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
/* Consumes an error, which may be NULL, and adds the remedy if the file could not grow. */
MUST_CHECK struct error *recording_explain(const struct session *session, struct error *error);

MUST_CHECK struct error *rotation_open(struct session *session);
/* Ends the interval and starts the next, unless too many are waiting for their names. */
MUST_CHECK struct error *rotation_rotate(struct session *session);
/* Takes the news of finished intervals, and their failure. Does nothing without --rotate. */
MUST_CHECK struct error *rotation_collect(struct session *session);
/* Finishes the last interval, which has been flushed, and waits for all. */
MUST_CHECK struct error *rotation_finish(struct session *session);
void rotation_close(struct session *session);

/* Ends the threads whose exit record was lost. */
MUST_CHECK struct error *tidy_end_vanished(struct session *session);
/* Flushes, drops what has been written and is not needed, and so renumbers the threads. */
MUST_CHECK struct error *tidy_threads(struct session *session, bool ends_interval);
/* Both, and lets go of the files that have not been needed since the last call. */
MUST_CHECK struct error *tidy_session(struct session *session);
