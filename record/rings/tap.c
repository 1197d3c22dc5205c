#include "record/rings/tap.h"

void tap_deinit(struct tap *tap)
{
    free(TAKE(tap->wrapped));
}

static uint64_t shared_tail(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE);
}

size_t tap_backlog(const struct tap *tap)
{
    uint64_t tail = shared_tail(tap->ring);
    return ring_present_head(tap->ring) - tail;
}

bool tap_is_intact(const struct tap *tap)
{
    return shared_tail(tap->ring) <= tap->last;
}

/* Records are aligned to the size of a header, so none crosses the end. */
static struct perf_event_header header_at(const struct ring *ring, uint64_t position)
{
    struct perf_event_header header;
    memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof(header));
    return header;
}

/* Returns the size of the record that it has passed, or 0 at the head. */
static size_t pass(struct tap *tap, uint32_t type, uint64_t head)
{
    while (tap->next < head) {
        uint64_t position = tap->next;
        struct perf_event_header header = header_at(tap->ring, position);
        if (shared_tail(tap->ring) > position) {
            tap->next = shared_tail(tap->ring);
        } else if (!ring_header_fits(tap->ring, &header, head - position)) {
            tap->next = head;
        } else {
            tap->next += header.size;
            if (header.type == type || type == TAP_ANY_TYPE) {
                tap->last = position;
                return header.size;
            }
        }
    }
    return 0;
}

static bool decode_last(struct tap *tap, size_t size, struct record *record)
{
    const struct ring *ring = tap->ring;
    size_t offset = tap->last & (ring->size - 1);
    const uint8_t *bytes = ring->data + offset;
    if (size > ring->size - offset) {
        if (!tap->wrapped && !(tap->wrapped = malloc(MIN(ring->size, UINT16_MAX))))
            return false;
        ring_unwrap(ring, offset, size, tap->wrapped);
        bytes = tap->wrapped;
    }
    return record_decode(&ring->attr, bytes, size, record);
}

bool tap_next(struct tap *tap, uint32_t type, struct record *record)
{
    uint64_t head = ring_present_head(tap->ring);
    for (size_t size; (size = pass(tap, type, head));) {
        if (decode_last(tap, size, record) && (record->type == type || type == TAP_ANY_TYPE))
            return true;
    }
    return false;
}

bool tap_newest_sample(struct tap *tap, uint32_t ignored_pid, struct record *newest,
                       uint64_t *passed_until)
{
    uint64_t position = UINT64_MAX;
    for (struct record record; tap_next(tap, PERF_RECORD_SAMPLE, &record);) {
        *passed_until = record.time;
        if (record.pid != ignored_pid) {
            *newest = record;
            position = tap->last;
        }
    }
    tap->last = MIN(tap->last, position);
    return position != UINT64_MAX;
}
