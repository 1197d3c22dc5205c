#include "record/order.h"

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

static struct error *deliver(struct ring *ring)
{
    const struct record *record = &ring->next;
    if (record->type == PERF_RECORD_LOST)
        ring->lost += record->lost;
    else
        TRY(ring->handler.handle(ring->handler.context, ring->event, record));
    ring_pop(ring);
    return NULL;
}

struct error *order_drain(const ring_vec *rings, uint64_t until, ring_vec *heap)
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
        TRY(deliver(heap->at[0]));
        TRY(ring_peek(heap->at[0], &found));
        if (!found)
            heap->at[0] = heap->at[--heap->len];
        if (heap->len)
            sift_down(heap, 0);
    }
    return NULL;
}
