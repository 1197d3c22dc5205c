#include "record/ring.h"

void ring_snapshot(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

void ring_pop(struct ring *ring)
{
    ring->tail += ring->next_size;
    ring->next_size = 0;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static struct error *contiguous(struct ring *ring, size_t offset, size_t size, const void **bytes)
{
    *bytes = ring->data + offset;
    size_t before_end = ring->size - offset;
    if (size <= before_end)
        return NULL;
    if (!ring->wrapped)
        TRY_ALLOC(ring->wrapped = malloc(MIN(ring->size, UINT16_MAX)));
    memcpy(ring->wrapped, ring->data + offset, before_end);
    memcpy(ring->wrapped + before_end, ring->data, size - before_end);
    *bytes = ring->wrapped;
    return NULL;
}

struct error *ring_peek(struct ring *ring, bool *found)
{
    while (!ring->next_size && ring->tail != ring->head) {
        struct perf_event_header header;
        size_t offset = ring->tail & (ring->size - 1), available = ring->head - ring->tail;
        memcpy(&header, ring->data + offset, sizeof(header));
        /* After a header that makes no sense, the next record that can be found is at the head. */
        bool framed = header.size >= sizeof(header) && header.size % sizeof(header) == 0 &&
                      header.size <= MIN(available, ring->size);
        const void *bytes = NULL;
        if (framed)
            TRY(contiguous(ring, offset, header.size, &bytes));
        ring->next_size = framed ? header.size : available;
        if (!framed || !record_decode(&ring->attr, bytes, header.size, &ring->next)) {
            ring->lost++;
            ring_pop(ring);
        }
    }
    if (ring->next.cpu == NO_ID)
        ring->next.cpu = ring->cpu;
    *found = ring->next_size > 0;
    return NULL;
}
