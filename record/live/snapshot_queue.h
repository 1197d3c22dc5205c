/* The snapshots of one ring's samples, on their way from its reader to the main thread. */
#pragma once

#include "unwind/snapshot.h"

#include <pthread.h>

struct taken {
    struct taken *next;
    uint64_t since, time; /* of the samples that it serves */
    uint32_t pid, tid;
    uint64_t period; /* 0, unless it stands for a sample that the kernel dropped */
    uint64_t gap;    /* as that sample has it */
    struct snapshot snapshot;
};

void taken_destroy(struct taken **taken);

/* It must not move. */
struct snapshot_queue {
    pthread_mutex_t lock; /* never held over a system call */
    pthread_cond_t progressed;
    struct taken *oldest, *newest;
    size_t waiting_bytes;
    uint64_t done_until;  /* the time of the last sample that the reader has dealt with */
    struct taken *spares; /* fresh memory would fault in while the sampled thread waits */
    size_t spare_bytes;

    struct taken *in_use; /* the main thread's: the one popped last */
};

void snapshot_queue_init(struct snapshot_queue *queue);
void snapshot_queue_deinit(struct snapshot_queue *queue);

/* For the reader, when it has dealt with the samples up to a time. Unless `taken` is NULL or too
 * much waits already, it is queued, and replaced by a spare one or NULL. Returns whether the main
 * thread should make room. */
bool snapshot_queue_put(struct snapshot_queue *queue, struct taken **taken, uint64_t done_until);

/* Replaces the one in use with the oldest that begins by `time`, and returns that; or NULL. If
 * `awaits`, the reader gets a moment to deal with a sample of that time. */
struct taken *snapshot_queue_pop(struct snapshot_queue *queue, uint64_t time, bool awaits);
/* The same for the oldest, if it stands for a dropped sample. */
struct taken *snapshot_queue_pop_dropped(struct snapshot_queue *queue, uint64_t time);
