#include "ingest/perf_data/queue.h"

#define DEFAULT_LIMIT (256 * MIB)

static int compare_queued(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->arrival, b->arrival);
}

/* Delivers the records up to `until`, and more while over `room` bytes are held. */
static struct error *drain(struct queue *queue, uint64_t until, size_t room)
{
    if (!queue->waiting.len)
        return NULL;
    vec_sort(&queue->waiting, compare_queued);
    size_t gone = 0;
    for (; gone < queue->waiting.len; gone++) {
        struct queued *next = &queue->waiting.at[gone];
        if (next->time > until && queue->held <= room)
            break;
        AUTO_FREE void *bytes = TAKE(next->bytes);
        queue->held -= next->size + sizeof(*next);
        queue->delivered_until = MAX(queue->delivered_until, next->time);
        TRY(queue->deliver(queue->context, next->event, bytes, next->size));
    }
    queue->waiting.len -= gone;
    memmove(queue->waiting.at, queue->waiting.at + gone,
            queue->waiting.len * sizeof(*queue->waiting.at));
    return NULL;
}

struct error *queue_add(struct queue *queue, uint64_t time, uint32_t event, const void *bytes,
                        size_t size)
{
    TRY(vec_push(&queue->waiting,
                 (struct queued){time, queue->arrivals++, NULL, (uint32_t)size, event}));
    struct queued *added = vec_last(&queue->waiting);
    TRY_ALLOC(added->bytes = malloc(size));
    memcpy(added->bytes, bytes, size);
    queue->held += size + sizeof(*added);
    queue->newest = MAX(queue->newest, time);
    queue->late += queue->overflowed && time < queue->delivered_until;

    size_t limit = queue->limit ? queue->limit : DEFAULT_LIMIT;
    if (queue->held <= limit)
        return NULL;
    queue->overflowed = true;
    return drain(queue, 0, limit / 2);
}

struct error *queue_end_round(struct queue *queue)
{
    uint64_t until = queue->newest_of_last_round;
    queue->newest_of_last_round = queue->newest;
    return drain(queue, until, SIZE_MAX);
}

struct error *queue_finish(struct queue *queue)
{
    return drain(queue, UINT64_MAX, 0);
}

void queue_deinit(struct queue *queue)
{
    vec_for_each (queued, &queue->waiting)
        free(queued->bytes);
    vec_free(&queue->waiting);
}
