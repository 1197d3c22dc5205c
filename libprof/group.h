/* One group of a plan in the kernel: a descriptor for each member, of which the first leads. */
#pragma once

#include "libprof/plan.h"

#include <sys/syscall.h>

struct site {
    pid_t tid; /* 0 for the caller, -1 for all */
    int cpu;   /* -1 for all */
    enum { INHERIT_NONE, INHERIT_THREADS, INHERIT_ALL } inherit;
    bool pinned;
};

/* Opens it stopped. `fds` start as -1; after an error, the caller closes those that were opened. */
MUST_CHECK struct error *group_open(const struct group *group, struct site site, int *fds);
MUST_CHECK struct error *group_switch(int leader, bool on);
group_trial group_try;

/* Finishes a read that failed with `got`, or explains it. */
MUST_CHECK struct error *group_read_again(int leader, uint64_t *words, size_t size, long got);

/* Not through read(), which is a cancellation point: callers may hold a lock. */
MUST_CHECK static inline struct error *group_read(const struct group *group, int leader,
                                                  uint64_t *words)
{
    size_t size = group_words(group) * sizeof(*words);
    long got = syscall(SYS_read, leader, words, size);
    return got == (long)size ? NULL : group_read_again(leader, words, size, got);
}
