/* One of the kernel's ring buffers, read in place. The memory ordering that it needs is all here.
 */
#pragma once

#include "record/decode.h"
#include "record/shelves.h"

/* Where a ring's records go. `event` is the ring's own. */
struct ring_handler {
    struct error *(*handle)(void *context, uint32_t event, const struct record *record);
    void *context;
};

/* More events that write to a ring, where prof's own table has no room for their descriptors. */
struct ring_annex {
    struct shelf *shelf;
    int_vec fds;
};

struct ring {
    struct perf_event_attr attr;
    struct ring_handler handler;
    uint32_t event;
    uint32_t cpu;
    enum loss_kind loss_kind;
    int_vec fds; /* the events that write to it; the first owns the mapping */
    VEC(struct ring_annex) annexes;
    bool pausable; /* it starts and stops with the measuring */

    struct perf_event_mmap_page *page;
    uint8_t *data;
    size_t size; /* a power of two */
    uint64_t head, tail;
    uint8_t *wrapped; /* a copy of the record that crosses the end */

    struct record next; /* after ring_peek() */
    size_t next_size;
    uint64_t lost; /* as far as known */
};

/* Notes how far the kernel has written. Later records stay unseen until the next call. */
void ring_snapshot(struct ring *ring);
/* Decodes the oldest record into `next`, and stores whether there was one. A malformed record
 * counts as lost. */
MUST_CHECK struct error *ring_peek(struct ring *ring, bool *found);
/* Gives the room of the peeked record back to the kernel. */
void ring_pop(struct ring *ring);
