/* A thread as the pipeline knows it.
 *
 * A thread's id is stable: it stays the same from its first record until the pipeline drops it, in
 * every file of a rotated run. Only after that can another thread get it. It is not the thread's
 * number in a file, which nothing but the file's writer gives. */
#pragma once

#include "base/vec.h"

struct thread_info {
    uint32_t pid, tid, ppid;
    uint32_t creator;    /* as in struct thread */
    uint32_t parent;     /* the id of its nearest ancestor that has not been dropped, or NO_ID */
    uint64_t start, end; /* `end` is 0 while it lives */
    char name[64];       /* the kernel's own threads can have more than 16 bytes */
};

typedef VEC(bool) thread_set; /* by id */
