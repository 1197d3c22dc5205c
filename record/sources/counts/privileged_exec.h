/* When a process gains rights at an exec, or runs a program that it may not read, the kernel takes
 * all events off it and reports an exit. The only sign is that the program was never mapped. */
#pragma once

#include "ingest/pipeline.h"

/* Zeroed, it is empty. */
struct privileged_execs {
    struct id_map unmapped; /* the pids that are between an exec and its first mapping */
    id_vec threads;         /* that ran on unobserved */
};

/* Takes each record about threads and mappings, after the pipeline has. */
MUST_CHECK struct error *privileged_execs_see(struct privileged_execs *execs,
                                              const struct pipeline *pipeline,
                                              const struct record *record);
/* Says why their rows are incomplete. */
MUST_CHECK struct error *privileged_execs_report(const struct privileged_execs *execs,
                                                 const struct pipeline *pipeline,
                                                 struct warnings *warnings);
/* Forgets those that no longer run. */
void privileged_execs_prune(struct privileged_execs *execs, const struct pipeline *pipeline);
/* All of `threads` are in the set. */
void privileged_execs_forget(struct privileged_execs *execs, const thread_set *needed);
void privileged_execs_deinit(struct privileged_execs *execs);
