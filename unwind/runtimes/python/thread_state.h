/* Finds the PyThreadState of a sampled thread.
 *
 * 3.10 does not keep a thread's id, and later versions keep that of their own pid namespace. So the
 * search goes by addresses: a state has one that lies in its thread's stack, above sp. It costs a
 * read for each thread, so the reader's memo keeps the answers that have been proven. */
#pragma once

#include "unwind/runtimes/python/build.h"

struct thread_state {
    uint64_t address, next, pthread;
    uint64_t frame, cframe; /* as far as the version has them */
};

/* A thread has one for each interpreter that it is in; here the newest interpreter's comes first.
 */
struct thread_states {
    struct thread_state at[4];
    size_t count;
    uint64_t only_interpreter; /* 0 if the process has several */
};

/* The likeliest, which the caller must still prove to be this thread's. */
bool thread_states_search(const struct python_build *build, const struct held_thread *thread,
                          const struct memory_reader *memory, struct thread_states *states);

/* NULL tells that the thread runs no Python code. */
void thread_states_remember(const struct held_thread *thread, const struct thread_states *states);
/* Reads what was remembered, if it is still the same thread's, in the only interpreter. */
bool thread_states_recall(const struct python_build *build, const struct held_thread *thread,
                          const struct memory_reader *memory, struct thread_states *states);
/* Whether the thread ran no Python code last time, and shows no sign of the interpreter now. */
bool thread_state_is_absent(const struct python_build *build, const struct held_thread *thread);
