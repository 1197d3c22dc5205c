/* What /proc says of a task: a process or a thread. A task can end at any moment, so one that is
 * gone or unreadable yields nothing, and is no error. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct task_id {
    pid_t pid, tid;
};

typedef VEC(struct task_id) task_list;

struct proc_path {
    char text[64];
};

/* "/proc/TID/task/TID/NAME", which any thread has, though /proc lists only processes. */
struct proc_path procfs_path(pid_t tid, const char *name);
/* Replaces `contents` with that file and returns its text. If it cannot be read, that is empty; if
 * memory ran out, the buffer has failed. */
const char *procfs_read(pid_t tid, const char *name, struct buffer *contents);

struct task_status {
    pid_t pid;       /* 0 if there is no such task */
    pid_t inner_pid; /* as the process knows it, inside its own pid namespace */
    pid_t parent, tracer;
    uid_t file_owner; /* of the files that it creates */
    long threads;
    uint64_t caught; /* a bit for each signal that has a handler, from signal 1 */
    char state;      /* as ps shows it */
};

/* Allocates nothing, so that a lack of memory cannot pass for a task's end. */
struct task_status procfs_status(pid_t tid);
/* Whether the thread has not exited. */
bool procfs_thread_lives(pid_t tid);
/* Whether any thread of the process has not exited. */
bool procfs_process_lives(pid_t pid);
/* In nanoseconds since the Unix epoch, to the kernel's tick; 0 if it is unknown. */
uint64_t procfs_start_time(pid_t tid);
/* The user stack pointer and instruction address of a thread that is off its CPU. */
bool procfs_sleeping_at(pid_t tid, uint64_t *sp, uint64_t *ip);

struct system_call {
    long number; /* -1 unless the thread sleeps in one */
    uint64_t arguments[6];
};

struct system_call procfs_system_call(pid_t tid);

/* Whether it is listed, if only as a zombie. */
bool procfs_exists(pid_t tid);

/* The scheduler's statistics. Zeroed if the thread has gone, or the kernel keeps none. */
struct task_runs {
    bool known;
    uint64_t time;  /* on a CPU, in nanoseconds; a running thread's is up to a tick old */
    uint64_t delay; /* for which it has waited for one */
    uint64_t turns; /* how often it has got one */
};

struct task_runs procfs_runs(pid_t tid);

/* The file of the task that was asked about last, since opening costs several times as much as
 * reading. Zeroed, it is closed. */
struct kept_runs {
    pid_t tid;
    int fd;
};

struct task_runs procfs_kept_runs(struct kept_runs *kept, pid_t tid);
void procfs_forget_runs(struct kept_runs *kept);

/* A kernel can have the file and give zeros for all. */
bool procfs_tells_runs(void);

static inline bool procfs_has_run(pid_t tid)
{
    struct task_runs runs = procfs_runs(tid);
    return !runs.known || runs.turns;
}

struct task_place {
    char state; /* as ps shows it; 0 if there is no such task */
    int cpu;    /* on which it runs, waits to run, or ran last */
};

/* Opening takes longer than reading, so the descriptor can be kept. It may be -1. */
int procfs_open_place(pid_t tid);
struct task_place procfs_place(int fd);

/* Each appends what it finds. */
MUST_CHECK struct error *procfs_processes(int_vec *pids);
MUST_CHECK struct error *procfs_threads(pid_t pid, task_list *threads);

/* One line of /proc/PID/maps. */
struct proc_mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path; /* "" for anonymous memory */
    bool changeable;  /* it is writable or shared */
    bool executable;
    const struct proc_mapping *neighbours[2]; /* the lines before and after; either may be NULL */
};

/* Calls `visit` for each executable mapping of the process. */
MUST_CHECK struct error *
procfs_code_mappings(pid_t pid, struct error *(*visit)(void *context, const struct proc_mapping *),
                     void *context);
