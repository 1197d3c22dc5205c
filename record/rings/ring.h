/* One of the kernel's ring buffers, read in place. The memory ordering that it needs is all here.
 */
#pragma once

#include "ingest/record.h"
#include "record/rings/extra_fd_tables.h"

/* Not the kernel's: a ring of thread and mapping records hands this on where it has lost some. They
 * lay between its `time` and the time in its `lost`. */
enum { RECORD_GAP = 0x7fff0000 };

/* Where a ring's records go. `event` is the ring's own. */
struct ring_handler {
    struct error *(*handle)(void *context, uint32_t event, const struct record *record);
    void *context;
};

/* More events that write to a ring, where prof's own table has no room for their descriptors. */
struct ring_extra_fds {
    struct fd_table *table;
    int_vec fds;
};

struct ring {
    struct perf_event_attr attr;
    struct ring_handler handler;
    uint32_t event;
    uint32_t cpu;
    enum loss_kind loss_kind;
    int_vec fds; /* the events that write to it; the first owns the mapping */
    VEC(struct ring_extra_fds) extra_fds;
    bool pausable; /* it starts and stops with the measuring */

    struct perf_event_mmap_page *page;
    uint8_t *data;
    size_t size; /* a power of two */
    uint64_t head, tail;
    uint8_t *wrapped; /* a copy of the record that crosses the end */

    struct record next; /* after ring_peek() */
    size_t next_size;
    uint64_t last_time; /* of the record popped last */
    bool gap_is_next, suspected;

    uint64_t lost;                       /* what LOST records have told so far, and `dropped` */
    uint64_t dropped;                    /* by prof: malformed, or shed */
    uint64_t refused;                    /* for lack of room, by the events' own count ... */
    uint64_t refused_at;                 /* ... when they were last asked */
    uint64_t in_gaps;                    /* how many of those a RECORD_GAP has stood for */
    uint64_t checked_head, checked_tail; /* at the last ring_may_have_overflowed() */
    uint64_t shed_until;                 /* samples before this time are dropped */
};

/* Whether it can have been too full for a record since the last call. */
bool ring_may_have_overflowed(struct ring *ring);
/* Whether it is nearly full, and has been written to since that call. */
bool ring_is_pressed(const struct ring *ring);
/* For kernels that do not count what they refuse: puts a gap after the records so far. */
void ring_suspect_loss(struct ring *ring, uint64_t now);

/* Notes how far the kernel has written. Later records stay unseen until the next call. */
void ring_snapshot(struct ring *ring);
/* Decodes the oldest record into `next`, and stores whether there was one. A malformed record
 * counts as lost. */
MUST_CHECK struct error *ring_peek(struct ring *ring, bool *found);
/* Gives the room of the peeked record back to the kernel. */
void ring_pop(struct ring *ring);
