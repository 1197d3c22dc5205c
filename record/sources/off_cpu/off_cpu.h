/* --off-cpu: the source of where each thread's time goes. Switch records give any user the counts
 * `running`, `blocked` and `preempted`. The stacks of waits are the event `off-cpu`: of all
 * for a user who may sample the kernel, who also gets them with the running stacks as `wall`, and
 * otherwise of the long ones (sleepers.h). Root gets the wakers too (wakeups.h). */
#pragma once

#include "record/sources/source.h"

/* Adds its events to the description, after those that the user chose. After a failure, the source
 * may still need destroying. */
MUST_CHECK struct error *off_cpu_source_create(const struct source_context *context,
                                               struct record_source *source);
