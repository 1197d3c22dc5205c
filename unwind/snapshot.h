/* Parts of a process's memory, as they were at one sample of one of its threads.
 *
 * The kernel copies only the start of the stack. Anything else that changes as the thread runs is
 * read by the recorder's thread on the sample's CPU, while that keeps the sampled thread waiting
 * (record/live/). It reads into a snapshot, which goes with the sample only if the thread provably
 * did not run meanwhile. Unwinding comes later, on another thread, and sees only the snapshot. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "unwind/arch/arch.h"

struct memory_range {
    uint64_t start;
    size_t size;
};

/* A way to another process's memory. */
struct memory_reader {
    /* Reads the ranges, one after the other, into `bytes`. Returns how many bytes it could read
     * from the first on. */
    size_t (*read)(void *context, const struct memory_range *ranges, size_t count, void *bytes);
    void *context;
};

static inline bool memory_read(const struct memory_reader *reader, uint64_t address, void *bytes,
                               size_t size)
{
    return reader->read(reader->context, &(struct memory_range){address, size}, 1, bytes) == size;
}

/* Bytes of the target, and the address that they have there. */
struct memory_bytes {
    const uint8_t *at;
    uint64_t start;
    size_t size;
};

struct snapshot_part {
    struct memory_range range;
    size_t offset; /* in `bytes` */
};

enum { SNAPSHOT_MOST_BYTES = 4 << 20, SNAPSHOT_MOST_PARTS = 4096, SNAPSHOT_MOST_RANGES = 64 };

/* Zeroed, it is empty, and stays so. */
struct snapshot {
    VEC(struct snapshot_part) parts;
    VEC(struct snapshot_part) notes; /* a range starts at its key */
    struct buffer bytes;
    size_t last_found;                  /* a place in `parts` */
    const struct memory_reader *source; /* only while it is being taken */
    uint64_t held_ns;                   /* how long taking it kept the thread off its CPU */
};

void snapshot_deinit(struct snapshot *snapshot);
/* Empties it, but keeps its room. */
void snapshot_begin(struct snapshot *snapshot, const struct memory_reader *source);
/* Adds up to SNAPSHOT_MOST_RANGES with one system call, as far as they can be read. */
void snapshot_fetch(struct snapshot *snapshot, const struct memory_range *ranges, size_t count);
/* A part that holds all of the range, or an empty one. Valid until the snapshot grows. */
struct memory_bytes snapshot_find(struct snapshot *snapshot, uint64_t address, size_t size);
/* Likewise, the part that goes on farthest from the address. */
struct memory_bytes snapshot_find_longest(struct snapshot *snapshot, uint64_t address);
/* Copies bytes out. While it is being taken, it fetches those that it lacks; so one function that
 * follows pointers can serve both to take a snapshot and to read it. */
bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size);

/* A note is what a capture has worked out, for whoever reads the snapshot. This makes one of all
 * that was added to `bytes` from `start` on. Without memory, the snapshot lacks it. */
void snapshot_end_note(struct snapshot *snapshot, uint64_t key, size_t start);
/* Empty if there is none. */
struct cursor snapshot_note(const struct snapshot *snapshot, uint64_t key);

/* A sampled thread, while it waits. Its ids are those of prof's pid namespace. */
struct held_thread {
    uint32_t pid, tid;
    struct registers registers; /* in user space */
    struct memory_bytes copy;   /* of its stack, from sp on */
    uint64_t stack_end; /* 0, unless the kernel gave neither of those: how far its last copy went */
    void
        *memo; /* the reading thread's own bytes, zeroed once and kept between takes; may be NULL */
};

enum { CAPTURE_MEMO_SIZE = 512 << 10, MEMO_THREADS = 256 };

/* A memo begins with these, so that one can move with its thread to another CPU's memo. */
struct thread_memo {
    uint64_t tid;
    uint64_t words[3];
};

static inline void *thread_memo_in(void *memo, uint32_t tid)
{
    return (struct thread_memo *)memo + tid % MEMO_THREADS;
}

/* What to read at each sample of a process. It is copied by value to the reading threads, so `take`
 * may use nothing but its arguments, and should return within tens of microseconds. */
struct capture {
    void (*take)(const void *settings, const struct held_thread *thread, struct snapshot *snapshot);
    bool needs_no_registers; /* so it can serve a sample that the kernel has dropped */
    _Alignas(uint64_t) uint8_t settings[512];
};
