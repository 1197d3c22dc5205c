/* The processes that have a language runtime (unwind/runtimes/runtime.h), from the mapping of its
 * file until exec or exit, and the walk of their stacks. */
#pragma once

#include "ingest/modules.h"
#include "unwind/runtimes/runtime.h"
#include "unwind/walk.h"

struct process_runtime;

/* Zeroed but for its first three fields, it needs only an output. */
struct runtimes {
    const struct host *host; /* NULL leaves all frames native */
    struct modules *modules;
    struct warnings *warnings;

    struct profile *profile;
    VEC(struct process_runtime *) all;
    struct id_map of_pid;
    walked_frames walked;
};

void runtimes_deinit(struct runtimes *runtimes);
void runtimes_set_output(struct runtimes *runtimes, struct profile *profile);

/* `mapping` may be NULL. */
MUST_CHECK struct error *runtimes_see_mapping(struct runtimes *runtimes, uint32_t pid,
                                              const struct mapping *mapping);
MUST_CHECK struct error *runtimes_fork(struct runtimes *runtimes, uint32_t pid, uint32_t parent);
/* The process has exited, or called exec. */
MUST_CHECK struct error *runtimes_end(struct runtimes *runtimes, uint32_t pid);
/* Any process may have. */
MUST_CHECK struct error *runtimes_end_all(struct runtimes *runtimes);

/* Keeps the runtimes' files open, though they may have been unmapped. */
void runtimes_mark_used(const struct runtimes *runtimes);

/* NULL if the process has none. */
struct process_runtime *runtimes_find(const struct runtimes *runtimes, uint32_t pid);

/* For a sample that has only a snapshot: sets the registers and the stack of `state` to those of a
 * frame that the runtime knows. The stack's size stays 0 if there is none. */
MUST_CHECK struct error *runtime_find_start(struct process_runtime *runtime,
                                            struct user_state *state);
/* walk_stack(), with the runtime taking part. */
MUST_CHECK struct error *runtime_walk(struct process_runtime *runtime, struct walker *walker,
                                      const struct user_state *state, const struct record *record,
                                      struct unwound *out);
