#include "record/rings/merge.h"

static void sift_down(ring_vec *heap, size_t at)
{
    struct ring *moving = heap->at[at];
    for (size_t child; (child = 2 * at + 1) < heap->len; at = child) {
        if (child + 1 < heap->len && heap->at[child + 1]->next.time < heap->at[child]->next.time)
            child++;
        if (moving->next.time <= heap->at[child]->next.time)
            break;
        heap->at[at] = heap->at[child];
    }
    heap->at[at] = moving;
}

/* Another CPU wrote the records, so each first touch of one would wait for memory. While the oldest
 * is handled, this fetches the record behind it, and the stack of the one that comes next. */
static void fetch_ahead(const ring_vec *heap)
{
    enum { LINE = 64, STACK_AHEAD = 2048 };
    const struct ring *oldest = heap->at[0];
    uint64_t behind = oldest->tail + oldest->next_size;
    if (behind != oldest->head) {
        __builtin_prefetch(&oldest->data[behind & (oldest->size - 1)]);
        __builtin_prefetch(&oldest->data[(behind + oldest->next_size - 1) & (oldest->size - 1)]);
    }
    if (heap->len < 2) {
        for (size_t at = LINE; behind != oldest->head && at < STACK_AHEAD; at += LINE)
            __builtin_prefetch(&oldest->data[(behind + at) & (oldest->size - 1)]);
        return;
    }
    size_t second = heap->len > 2 && heap->at[2]->next.time < heap->at[1]->next.time ? 2 : 1;
    const struct record *record = &heap->at[second]->next;
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    __builtin_prefetch(record->sample.registers);
    for (size_t at = 0; at < MIN(record->sample.stack_size, STACK_AHEAD); at += LINE)
        __builtin_prefetch(record->sample.stack + at);
}

static struct error *deliver(struct ring *ring)
{
    struct record *record = &ring->next;
    if (ring->snapshots.find && record->type == PERF_RECORD_SAMPLE)
        TRY(ring->snapshots.find(ring->snapshots.context, record));
    if (record->type == PERF_RECORD_LOST)
        ring->lost += record->lost;
    else
        TRY(ring->handler.handle(ring->handler.context, ring->event, record));
    ring_pop(ring);
    return NULL;
}

struct error *rings_merge(const ring_vec *rings, uint64_t until, ring_vec *heap)
{
    bool found;
    heap->len = 0;
    vec_for_each (ring, rings) {
        ring_snapshot(*ring);
        TRY(ring_peek(*ring, &found));
        if (found)
            TRY(vec_push(heap, *ring));
    }
    for (size_t at = heap->len / 2; at-- > 0;)
        sift_down(heap, at);

    while (heap->len && heap->at[0]->next.time <= until) {
        fetch_ahead(heap);
        TRY(deliver(heap->at[0]));
        TRY(ring_peek(heap->at[0], &found));
        if (!found)
            heap->at[0] = heap->at[--heap->len];
        if (heap->len)
            sift_down(heap, 0);
    }
    return NULL;
}
