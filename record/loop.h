/* A session's waiting: for full rings, for signals and commands, and for the next write. */
#pragma once

#include "record/intervals.h"
#include "record/observer.h"
#include "record/target/control.h"

/* What the loop drives. The session owns all of it. */
struct loop_parts {
    const struct record_options *options;
    struct tracer *tracer; /* and through it, the target */
    struct control *control;
    struct measurement *measurement;
    struct recording *recording;
    struct observer_queue *queue;
    struct record_status *status;
};

/* Drains the rings until the subject ends, the time is up, or somebody asks for the end. In the
 * last two cases it sets the status's `expired` or `interrupted`. */
MUST_CHECK struct error *loop_run(const struct loop_parts *parts);
/* After the stop, and the signal that ends the command: drains the rings while its threads die and
 * report their counts. Another signal ends that. */
MUST_CHECK struct error *loop_await_exit_reports(const struct loop_parts *parts);
/* Brings the status up to date. */
void loop_update_status(const struct loop_parts *parts);
/* Waits for the target after the recording is over, unless another signal comes first. If it
 * has to wait, it tells of the failure, which may be NULL, now. */
void loop_await_target(const struct loop_parts *parts, const struct error *failure);
