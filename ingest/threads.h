/* The threads and processes of a recording as they stand at one moment, moved on by records in time
 * order. Threads are known by their id in the profile. One that has exited keeps its tid until that
 * is used again or it is dropped, because its counts come after its exit. */
#pragma once

#include "profile/profile.h"
#include "unwind/address_space.h"

struct process {
    address_space space;
    uint32_t living;     /* threads */
    uint32_t living_ids; /* XOR of their ids, which is the survivor's when one is left */
    bool loading;        /* it has called exec, and has not been seen to run its new image */
};

struct tasks {
    struct profile *profile;
    uint32_t source;
    struct id_map thread_of_tid, process_of_pid;
    VEC(struct process) processes;
    id_vec task_of_thread; /* under its present name; NO_ID until it is sampled */
    id_vec parent_of_thread;
    bool ignores_births; /* only threads that are heard of otherwise are of interest */
};

typedef VEC(bool) thread_set; /* by id */

void tasks_deinit(struct tasks *tasks);

/* Each takes the profile's time, and starts a thread or process that it has not heard of. */
MUST_CHECK struct error *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                      uint64_t time, uint32_t *thread);
MUST_CHECK struct error *tasks_fork(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                    uint32_t parent_pid, uint32_t parent_tid, uint64_t time);
MUST_CHECK struct error *tasks_exec(struct tasks *tasks, uint32_t pid, uint64_t time);
MUST_CHECK struct error *tasks_rename(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                      const char *name, uint64_t time);
MUST_CHECK struct error *tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid, uint64_t time);

/* For a thread whose exit was never told. */
MUST_CHECK struct error *tasks_end(struct tasks *tasks, uint32_t thread, uint64_t time);

/* A thread that calls exec takes over its leader's tid. */
uint32_t tasks_present_tid(const struct tasks *tasks, uint32_t id);
/* The last thread to have had `tid`, or NO_ID. */
uint32_t tasks_find(const struct tasks *tasks, uint32_t tid);
/* The thread that started it, or NO_ID. */
uint32_t tasks_parent(const struct tasks *tasks, uint32_t thread);

/* The pointer is valid until the next call of any function here. */
MUST_CHECK struct error *tasks_process(struct tasks *tasks, uint32_t pid, struct process **process);
/* What a sample of the thread refers to. */
MUST_CHECK struct error *tasks_task(struct tasks *tasks, uint32_t thread, uint32_t *task);

/* Fills an empty set with the threads that later records can be about. */
MUST_CHECK struct error *tasks_find_needed(const struct tasks *tasks, thread_set *needed);
/* Drops all other threads and all tasks from the profile, which has no counts, and the processes
 * that have ended. Fills an empty `new_ids` with each thread's new id, or NO_ID. A thread's nearest
 * ancestor that is left becomes its parent. */
MUST_CHECK struct error *tasks_renumber(struct tasks *tasks, const thread_set *needed,
                                        id_vec *new_ids);
