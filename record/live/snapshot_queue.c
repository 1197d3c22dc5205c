#include "record/live/snapshot_queue.h"

/* A reader that has not dealt with a sample by then has no proof for it, or an unusually long read.
 */
#define AWAIT_READER (2 * NS_PER_MS)

enum { MOST_WAITING_BYTES = 32 * MIB };

void taken_destroy(struct taken **taken)
{
    if (*taken)
        snapshot_deinit(&(*taken)->snapshot);
    free(TAKE(*taken));
}

static size_t size_of(const struct taken *taken)
{
    return sizeof(*taken) + taken->snapshot.bytes.cap;
}

void snapshot_queue_init(struct snapshot_queue *queue)
{
    *queue = (struct snapshot_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->progressed, &monotonic);
}

/* Under the lock. */
static struct taken *reuse(struct snapshot_queue *queue)
{
    struct taken *taken = queue->spares;
    if (taken) {
        queue->spares = TAKE(taken->next);
        queue->spare_bytes -= size_of(taken);
    }
    return taken;
}

void snapshot_queue_deinit(struct snapshot_queue *queue)
{
    while (snapshot_queue_pop(queue, UINT64_MAX, false))
        continue;
    for (struct taken *spare; (spare = reuse(queue));)
        taken_destroy(&spare);
    pthread_cond_destroy(&queue->progressed);
}

bool snapshot_queue_put(struct snapshot_queue *queue, struct taken **taken, uint64_t done_until)
{
    pthread_mutex_lock(&queue->lock);
    if (taken && queue->waiting_bytes < MOST_WAITING_BYTES) {
        queue->waiting_bytes += size_of(*taken);
        *(queue->oldest ? &queue->newest->next : &queue->oldest) = *taken;
        queue->newest = *taken;
        *taken = reuse(queue);
    }
    queue->done_until = MAX(queue->done_until, done_until);
    bool pressed = queue->waiting_bytes > MOST_WAITING_BYTES / 4;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->progressed);
    return pressed;
}

/* Under the lock. */
static void retire(struct snapshot_queue *queue)
{
    if (!queue->in_use || queue->spare_bytes > MOST_WAITING_BYTES / 2)
        return;
    queue->spare_bytes += size_of(queue->in_use);
    queue->in_use->next = queue->spares;
    queue->spares = TAKE(queue->in_use);
}

struct taken *snapshot_queue_pop(struct snapshot_queue *queue, uint64_t time, bool awaits)
{
    pthread_mutex_lock(&queue->lock);
    retire(queue);
    uint64_t limit = time + AWAIT_READER;
    struct timespec deadline = {.tv_sec = (time_t)(limit / NS_PER_S),
                                .tv_nsec = (long)(limit % NS_PER_S)};
    while (awaits && queue->done_until < time && clock_ns(CLOCK_MONOTONIC) < limit)
        pthread_cond_timedwait(&queue->progressed, &queue->lock, &deadline);
    struct taken *taken = queue->oldest && queue->oldest->since <= time ? queue->oldest : NULL;
    if (taken) {
        queue->oldest = taken->next;
        queue->waiting_bytes -= size_of(taken);
    }
    pthread_mutex_unlock(&queue->lock);
    taken_destroy(&queue->in_use);
    return queue->in_use = taken;
}

struct taken *snapshot_queue_pop_dropped(struct snapshot_queue *queue, uint64_t time)
{
    pthread_mutex_lock(&queue->lock);
    bool found = queue->oldest && queue->oldest->period;
    pthread_mutex_unlock(&queue->lock);
    return found ? snapshot_queue_pop(queue, time, false) : NULL;
}
