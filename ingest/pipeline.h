/* Turns records in time order into a profile and its samples. It needs no kernel. */
#pragma once

#include "ingest/proc_resync.h"
#include "ingest/sample_frames.h"
#include "ingest/stack_ids.h"
#include "ingest/threads.h"
#include "record/target/live_stacks.h"

struct sample_totals {
    uint64_t samples;
    uint64_t ends[STACK_ROOTS];
};

struct pipeline {
    struct profile *profile;
    struct sample_sink sink;
    uint64_t time_offset; /* added to a record's time, it gives the profile's */
    bool foreign;         /* the records are from another architecture */
    struct tasks tasks;
    struct repair repair;
    struct modules modules;
    struct unwinder unwinder;
    struct stack_ids stack_ids;
    struct live_stacks live;
    uint64_t stack_copy; /* the most bytes of stack that a live sample has */
    bool told_refusal;
    uint32_t repair_remark; /* its text, once `repair` has told it */
    struct sample_totals totals;
};

/* `source` is already in the profile. Deinit is safe on a zeroed one, and after init failed. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, struct profile *profile,
                                       uint32_t source, struct sample_sink sink);
void pipeline_deinit(struct pipeline *pipeline);

/* Lets stacks that outgrow a copy of `stack_copy` bytes be read from the running thread. The epoll
 * set then also wakes when such a thread's next sample is due. Without this call, no
 * process's memory is read. */
MUST_CHECK struct error *pipeline_read_stacks(struct pipeline *pipeline, uint64_t stack_copy,
                                              int epoll_fd);
/* To be called whenever the rings have been drained. */
void pipeline_drained(struct pipeline *pipeline);

/* Whether a remark is only about samples that the profile has now. */
bool pipeline_remark_passes(const struct pipeline *pipeline, uint32_t remark);
/* The profile's contents have been replaced, all but the ids of its events and threads. Fills `old`
 * as modules_switch_profile() does. */
MUST_CHECK struct error *pipeline_start_afresh(struct pipeline *pipeline, held_list *old);

/* A ring_handler whose context is the pipeline. `event` is the sampled event's id in the profile.
 */
MUST_CHECK struct error *pipeline_handle(void *context, uint32_t event,
                                         const struct record *record);
