/* The threads and processes of a recording as they stand at one moment, moved on by records in time
 * order. A thread that has exited keeps its tid until that is used again or the thread is dropped,
 * because its counts come after its exit. Times are the profile's. */
#pragma once

#include "ingest/thread_info.h"
#include "profile/sink.h"
#include "unwind/address_space.h"

struct process {
    uint32_t pid, ppid;
    address_space space;
    uint32_t living;     /* threads */
    uint32_t living_ids; /* XOR of their ids, which is the survivor's when one is left */
    bool loading;        /* it has called exec, and has not been seen to run its new image */
};

struct thread_entry {
    struct thread_info info;
    uint32_t number;   /* in the output */
    uint32_t task;     /* likewise, under its present name; NO_ID until it is sampled */
    uint32_t command;  /* a string of the output's, in the thread that leads a process; or 0 */
    bool changed;      /* the output lacks its present name or its end */
    bool name_doubted; /* its samples go without one */
};

/* Zeroed, it is empty and has no output. */
struct threads {
    VEC(struct thread_entry) all; /* by id */
    id_vec by_birth, free_ids;
    VEC(struct process) processes;
    struct id_map thread_of_tid, process_of_pid;
    bool ignores_births; /* only threads that are heard of otherwise are of interest */

    struct profile *profile;
    uint32_t source;
    struct profile_sink sink;
};

void threads_deinit(struct threads *threads);

/* Gives every thread to a new output, and later ones as they are born. */
MUST_CHECK struct error *threads_set_output(struct threads *threads, struct profile *profile,
                                            uint32_t source, struct profile_sink sink);
/* Gives the output the names and ends that have changed. */
MUST_CHECK struct error *threads_flush(struct threads *threads);
/* Flushes, and then has no id of a string. */
MUST_CHECK struct error *threads_forget_strings(struct threads *threads);
/* What a sample of the thread refers to. */
MUST_CHECK struct error *threads_task(struct threads *threads, uint32_t id, uint32_t *task);

/* Each of these starts a thread or process that it has not heard of. */
MUST_CHECK struct error *threads_get(struct threads *threads, uint32_t pid, uint32_t tid,
                                     uint64_t time, uint32_t *id);
MUST_CHECK struct error *threads_fork(struct threads *threads, uint32_t pid, uint32_t tid,
                                      uint32_t parent_pid, uint32_t parent_tid, uint64_t time);
MUST_CHECK struct error *threads_exec(struct threads *threads, uint32_t pid, uint64_t time);
MUST_CHECK struct error *threads_rename(struct threads *threads, uint32_t pid, uint32_t tid,
                                        const char *name, uint64_t time);
/* It holds for the present output only. Later children inherit it. */
MUST_CHECK struct error *threads_set_command(struct threads *threads, uint32_t pid,
                                             const char *command);
/* The pointer is valid until the next call of any function here. */
MUST_CHECK struct error *threads_process(struct threads *threads, uint32_t pid,
                                         struct process **process);

MUST_CHECK struct error *threads_end(struct threads *threads, uint32_t id, uint64_t time);
/* Until its next renaming, the thread's samples have no name. Its counts keep the last one. */
void threads_doubt_name(struct threads *threads, uint32_t id);
/* The last thread to have had `tid`, or NO_ID. */
uint32_t threads_find(const struct threads *threads, uint32_t tid);
/* A thread that calls exec takes over its leader's tid. */
uint32_t threads_present_tid(const struct threads *threads, uint32_t id);

/* Adds to the set the threads that later records can be about. */
MUST_CHECK struct error *threads_find_needed(const struct threads *threads, thread_set *needed);
/* Flushes, and drops the threads that are not in the set and the processes that have ended. */
MUST_CHECK struct error *threads_drop(struct threads *threads, const thread_set *needed);
