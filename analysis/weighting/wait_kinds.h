/* What a wait was for, told by the names on its stack: the kernel's where it was sampled, and the C
 * library's. A futex or a poll can serve anything, so there the callers' names decide. */
#pragma once

#include "profile/profile.h"

enum wait_kind {
    WAIT_OTHER,
    WAIT_LOCK,
    WAIT_GIL,    /* CPython's lock on the interpreter */
    WAIT_MALLOC, /* a lock inside the allocator */
    WAIT_CONDITION,
    WAIT_IO,
    WAIT_SLEEP,
    WAIT_CHILD, /* a process or a thread, to end */
    WAIT_CPU,
    WAIT_PROF, /* for the CPU, while prof read the thread's memory */
    WAIT_KINDS
};

const char *wait_kind_name(enum wait_kind kind);

static inline bool wait_kind_is_lock(enum wait_kind kind)
{
    return kind == WAIT_LOCK || kind == WAIT_GIL || kind == WAIT_MALLOC;
}

/* Remembers the answers for a profile whose locations have their names. */
struct wait_kinds {
    const struct profile *profile;
    struct function_clues *of_function;
    VEC(uint8_t) of_stack; /* 0 until it is asked for */
};

/* It knows the stacks that the profile has by now. */
MUST_CHECK struct error *wait_kinds_init(struct wait_kinds *kinds, const struct profile *profile);
void wait_kinds_deinit(struct wait_kinds *kinds);

/* Of the time that it was blocked. */
enum wait_kind wait_kind_of(struct wait_kinds *kinds, const struct wait *wait);

/* Of the time that it was delayed. */
enum wait_kind wait_delay_kind(const struct profile *profile, const struct wait *wait);

/* Known only of a stack that was read through /proc. */
struct wait_traits {
    bool has_timeout, on_pipe;
};

struct wait_traits wait_traits_of(struct wait_kinds *kinds, const struct wait *wait);
