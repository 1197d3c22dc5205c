/* The stacks of waits: finding them, and shaping them so that the leaf says why the thread waits.
 */
#pragma once

#include "ingest/pipeline.h"
#include "record/sources/off_cpu/switch_tracker.h"

/* The kernel's code for switching, in which every wait ends. Empty if its place is hidden. */
struct scheduler_code {
    uint64_t start, end;
};

struct scheduler_code scheduler_code_find(void);

/* Unwinds a sample that the pipeline is not to count as one. */
MUST_CHECK struct error *wait_stack_unwind(struct pipeline *pipeline, const struct record *record,
                                           uint32_t *thread, uint32_t *stack);
/* The user part of a blocked thread's stack, as far as /proc shows it; WAIT_UNSEEN otherwise. */
MUST_CHECK struct error *wait_stack_look_up(struct pipeline *pipeline, uint32_t thread,
                                            uint32_t *stack);
/* What is recorded for a wait. A blocked thread's stack loses the scheduler's frames; a preempted
 * one's loses the kernel's, and ends in "[preempted]". */
MUST_CHECK struct error *wait_stack_shape(struct profile *profile, struct scheduler_code scheduler,
                                          const struct wait *wait, uint32_t *stack);
/* Replaces the id of a stack in `old` with that of its copy in `fresh`. */
MUST_CHECK struct error *wait_stack_copy(const struct profile *old, struct profile *fresh,
                                         uint32_t *stack);
