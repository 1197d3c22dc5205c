/* What the user should hear of how the command ended, and of its work that was not measured. */
#pragma once

#include "record/loop.h"

/* Of the children that prof has reaped, with those that they had. */
uint64_t childrens_cpu_time(void);

/* Comes once measuring has stopped. */
MUST_CHECK struct error *ending_warn_of_command(const struct loop_parts *run);
/* Comes after the last counts. `earlier_children` is childrens_cpu_time() from before the run. */
MUST_CHECK struct error *ending_warn_of_uncounted(const struct loop_parts *run,
                                                  uint64_t earlier_children);
