/* --off-cpu: the source of where each thread's time goes. Switch records give any user the counts
 * `running`, `blocked` and `preempted`. A user who may sample the kernel also gets the stack of
 * each wait, as the event `off-cpu`, and with the running stacks as `wall`. */
#pragma once

#include "record/sources/source.h"

/* Adds its events to the description, after those that the user chose. After a failure, the source
 * may still need destroying. */
MUST_CHECK struct error *off_cpu_source_create(const struct source_context *context,
                                               struct record_source *source);
