/* The stacks of waits for a user who may not sample the kernel, where threads switch.
 *
 * A timer has the recorder look for threads that have been blocked for a millisecond, and read each
 * one's stack through /proc. The tracker drops a stack if the switch records then show that the
 * wait was over before the reading was. */
#pragma once

#include "record/sources/off_cpu/look_timer.h"
#include "record/sources/off_cpu/switch_tracker.h"
#include "record/sources/source.h"

struct sleepers {
    const struct source_context *context;
    struct switch_tracker *tracker;
    struct look_timer *timer;
    uint64_t due, pause; /* 0 until it is started */
    uint64_t switches;   /* the tracker's, at the last look */
    size_t next;         /* where among its threads the last look ran out of time */
};

/* Stores WAIT_UNSEEN unless the thread is off its CPU, and may be read. */
MUST_CHECK struct error *sleeper_stack(struct pipeline *pipeline, uint32_t pid, uint32_t tid,
                                       uint32_t *stack);

MUST_CHECK struct error *sleepers_start(struct sleepers *sleepers);
/* To be called whenever the rings have been drained. */
MUST_CHECK struct error *sleepers_look(struct sleepers *sleepers);
