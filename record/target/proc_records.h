/* What /proc says of running tasks, and the records that the kernel would have written for them.
 * A task can end at any moment, so one that is gone or unreadable yields nothing and is no error.
 */
#pragma once

#include "record/rings/ring.h"

struct task_id {
    pid_t pid, tid;
};

typedef VEC(struct task_id) task_list;

struct task_status {
    pid_t pid; /* 0 if there is no such task */
    pid_t tracer;
    long threads;
    char state; /* as ps shows it */
};

struct task_status procfs_status(pid_t tid);
/* Whether the thread has not exited. */
bool procfs_thread_lives(pid_t tid);
/* Whether any thread of the process has not exited. */
bool procfs_process_lives(pid_t pid);

/* Each appends what it finds. */
MUST_CHECK struct error *procfs_processes(int_vec *pids);
MUST_CHECK struct error *procfs_threads(pid_t pid, task_list *threads);

/* Each hands made-up records to `handler`, dated `time` on CLOCK_MONOTONIC: a COMM with the
 * thread's name, or an MMAP2 for each executable mapping of the process. */
MUST_CHECK struct error *proc_records_name(struct task_id task, uint64_t time,
                                           const struct ring_handler *handler);
MUST_CHECK struct error *proc_records_mappings(pid_t pid, uint64_t time,
                                               const struct ring_handler *handler);
