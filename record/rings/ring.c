#include "record/rings/ring.h"

#include <limits.h>

void ring_snapshot(struct ring *ring)
{
    ring->head = ring_present_head(ring);
}

bool ring_may_have_overflowed(struct ring *ring)
{
    enum { FIXED_PART = 256 };
    size_t largest = FIXED_PART;
    if (ring->loss_kind == LOSS_TASK_RECORDS)
        largest += PATH_MAX;
    else if (ring->loss_kind == LOSS_SAMPLES || ring->loss_kind == LOSS_WAIT_STACKS)
        largest += ring->attr.sample_stack_user + 2 * KIB;
    /* Before Linux 6.0 there is no PERF_FORMAT_LOST, so an overflow can only be guessed, and every
     * guess costs a gap. */
    if (!(ring->attr.read_format & PERF_FORMAT_LOST))
        largest = MIN(largest, ring->size / 4);
    ring->checked_head = ring_present_head(ring);
    uint64_t most_used = ring->checked_head - ring->checked_tail;
    ring->checked_tail = ring->tail;
    return most_used + largest > ring->size;
}

bool ring_is_pressed(const struct ring *ring)
{
    uint64_t now = ring_present_head(ring);
    return now != ring->checked_head && now - ring->tail > ring->size / 4 * 3;
}

void ring_suspect_loss(struct ring *ring, uint64_t now)
{
    ring->suspected = true;
    ring->refused_at = now;
}

void ring_pop(struct ring *ring)
{
    ring->tail += ring->next_size;
    ring->next_size = 0;
    ring->last_time = ring->next.time;
    ring->gap_is_next = false;
    /* Releasing keeps our reads of the record ahead of the store that lets the kernel reuse it. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

void ring_skip(struct ring *ring)
{
    ring_snapshot(ring);
    ring->next_size = ring->head - ring->tail;
    ring_pop(ring);
}

void ring_unwrap(const struct ring *ring, size_t offset, size_t size, uint8_t *copy)
{
    size_t before_end = MIN(size, ring->size - offset);
    memcpy(copy, ring->data + offset, before_end);
    memcpy(copy + before_end, ring->data, size - before_end);
}

/* Most of a sample is room that its stack did not need; its last word says how much it did. Returns
 * false unless the rest proves to be all of the record. */
static bool decode_used_part(struct ring *ring, size_t offset, size_t size)
{
    enum { BEFORE_STACK = 1024 };
    const size_t last = size - sizeof(uint64_t);
    const uint8_t *last_word = ring->data + ((offset + last) & (ring->size - 1));
    size_t part = BEFORE_STACK + MIN(word_at(last_word, 0), size);
    if (part >= last)
        return false;
    /* Mostly only the room wraps around, and then the stack can stay where it is. */
    const bool in_place = part <= ring->size - offset;
    ring_unwrap(ring, offset, in_place ? BEFORE_STACK : part, ring->wrapped);
    memcpy(ring->wrapped + last, last_word, sizeof(uint64_t));
    struct sample_record *sample = &ring->next.sample;
    if (!record_decode(&ring->attr, ring->wrapped, size, &ring->next) ||
        ring->next.type != PERF_RECORD_SAMPLE || !sample->stack ||
        sample->stack + sample->stack_size > ring->wrapped + part)
        return false;
    if (in_place)
        sample->stack = ring->data + offset + (sample->stack - ring->wrapped);
    return true;
}

static struct error *decode_at(struct ring *ring, size_t offset, size_t size, bool *decoded)
{
    if (size <= ring->size - offset) {
        *decoded = record_decode(&ring->attr, ring->data + offset, size, &ring->next);
        return NULL;
    }
    if (!ring->wrapped)
        TRY_ALLOC(ring->wrapped = calloc(1, MIN(ring->size, UINT16_MAX)));
    if ((*decoded = decode_used_part(ring, offset, size)))
        return NULL;
    ring_unwrap(ring, offset, size, ring->wrapped);
    *decoded = record_decode(&ring->attr, ring->wrapped, size, &ring->next);
    return NULL;
}

/* The kernel tells of a loss only with its next write, but it began after the last one. */
static void put_gap_next(struct ring *ring, uint64_t refused, uint64_t until)
{
    ring->in_gaps = refused;
    ring->next = (struct record){.type = RECORD_GAP, .time = ring->last_time, .gap_end = until};
    ring->gap_is_next = true;
}

static void take_loss(struct ring *ring)
{
    ring->lost += ring->next.lost;
    if (ring->lost - ring->dropped > ring->in_gaps)
        put_gap_next(ring, ring->lost - ring->dropped, ring->next.time);
    else
        ring_pop(ring);
}

/* A thread that was born during an attach can have the event that reports births twice. */
static void skip_if_repeated(struct ring *ring)
{
    if (ring->next.tid == ring->last_born)
        ring_pop(ring);
    ring->last_born = ring->next.tid;
}

static void drop(struct ring *ring)
{
    ring->lost++;
    ring->dropped++;
    ring->next.time = ring->last_time;
    ring_pop(ring);
}

struct error *ring_peek(struct ring *ring, bool *found)
{
    bool tells_gaps = ring->loss_kind == LOSS_TASK_RECORDS;
    while (!ring->next_size && !ring->gap_is_next && ring->tail != ring->head) {
        struct perf_event_header header;
        size_t offset = ring->tail & (ring->size - 1), available = ring->head - ring->tail;
        memcpy(&header, ring->data + offset, sizeof(header));
        /* After a header that makes no sense, the next record that can be found is at the head. */
        bool framed = ring_header_fits(ring, &header, available);
        bool decoded = false;
        if (framed)
            TRY(decode_at(ring, offset, header.size, &decoded));
        ring->next_size = framed ? header.size : available;
        if (!decoded ||
            (ring->next.type == PERF_RECORD_SAMPLE && ring->next.time < ring->shed_until))
            drop(ring);
        else if (ring->next.type == PERF_RECORD_LOST && tells_gaps)
            take_loss(ring);
        else if (ring->next.type == PERF_RECORD_FORK)
            skip_if_repeated(ring);
    }
    if (tells_gaps && !ring->next_size && !ring->gap_is_next &&
        (ring->suspected || ring->refused > ring->in_gaps)) {
        put_gap_next(ring, MAX(ring->refused, ring->in_gaps), ring->refused_at);
        ring->suspected = false;
    }
    if (ring->next.cpu == NO_ID)
        ring->next.cpu = ring->cpu;
    *found = ring->next_size > 0 || ring->gap_is_next;
    return NULL;
}
