/* What a reading thread keeps between samples, in its held_thread.memo. */
#pragma once

#include "unwind/runtimes/python/read_ahead.h"

struct remembered_thread {
    uint64_t tid, address, pthread, interpreter;
};

struct remembered_code {
    uint64_t identity;
    uint32_t at, size; /* in `records` */
};

struct python_memo {
    struct remembered_thread threads[MEMO_THREADS];
    struct remembered_code codes[2048]; /* by identity */
    size_t used;
    uint8_t records[224 << 10]; /* when it is full, all are forgotten */
    struct read_ahead ahead;
};

_Static_assert(sizeof(struct remembered_thread) == sizeof(struct thread_memo), "it is one");
_Static_assert(sizeof(struct python_memo) <= CAPTURE_MEMO_SIZE, "it fits the memo");
