/* The state that the three parts of a session share: set-up, the loop, and the file. */
#pragma once

#include "profile/writer.h"
#include "record/counts/counts.h"
#include "record/output.h"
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
    struct pipeline pipeline;
    struct rings rings;
    struct counts counts;

    struct output output;
    struct writer *writer; /* NULL if there is no file */
};

/* The profile's time. */
uint64_t session_now(const struct session *session);
/* Passes new remarks on, and brings the status and the losses up to date. */
void session_publish(struct session *session);

/* Drains the rings until the target ends or a signal asks for the end. */
MUST_CHECK struct error *session_loop(struct session *session);
/* Waits for the target after the recording is over, unless another signal comes first. */
void session_await_target(struct session *session);

MUST_CHECK struct error *recording_open(struct session *session);
MUST_CHECK struct error *recording_start(struct session *session);
MUST_CHECK struct error *recording_add_sample(struct session *session, const struct sample *sample);
MUST_CHECK struct error *recording_flush(struct session *session);
MUST_CHECK struct error *recording_finish(struct session *session);
void recording_close(struct session *session);
