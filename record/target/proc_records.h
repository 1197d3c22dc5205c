/* The records that the kernel would have written for a running task, made up from /proc. They are
 * dated now, on CLOCK_MONOTONIC. */
#pragma once

#include "base/procfs.h"
#include "ingest/record.h"

/* A COMM record with the thread's name, which is empty if it has gone. */
MUST_CHECK struct error *proc_records_name(struct task_id task,
                                           const struct record_handler *handler);
/* An MMAP2 record for each executable mapping of the process. */
MUST_CHECK struct error *proc_records_mappings(pid_t pid, const struct record_handler *handler);
/* A SAMPLE record of a sleeping thread's user stack, unless it runs meanwhile or cannot be read.
 * The handler may read more of its memory, so the caller must see to it that the thread slept on.
 */
MUST_CHECK struct error *proc_records_stack(struct task_id task,
                                            const struct record_handler *handler);
