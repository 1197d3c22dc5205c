/* One of the kernel's ring buffers, read in place. The memory ordering that it needs is all here.
 */
#pragma once

#include "ingest/record.h"
#include "profile/profile.h"
#include "record/rings/extra_fd_tables.h"

#include <pthread.h>
#include <stdatomic.h>

/* An event that writes to a ring, and the task that it was opened on. */
struct task_event {
    int fd;
    pid_t task;
};

typedef VEC(struct task_event) task_events;

/* More events that write to a ring, where prof's own table has no room for their descriptors. */
struct ring_extra_fds {
    struct fd_table *table;
    task_events fds;
};

/* The ring's event again, with another period. See bursts.h and slowdown.h in sources/sampling. */
enum side { SIDE_BURST, SIDE_SPARE, SIDE_SLOW, SIDE_SAMPLERS };

struct side_sampler {
    uint64_t period; /* 0 if the ring has none */
    task_events fds;
};

/* See dither.h. Zeroed, it is off, and the steady sampler runs. */
struct dither {
    pthread_mutex_t lock; /* for toggling */
    atomic_bool is_on;
    _Atomic uint32_t turns; /* odd while the spare sampler runs */
    _Atomic uint64_t cost;  /* the CPU time of a turn, which grows with the number of threads */
    _Atomic uint64_t sampled_at; /* the time of a recent sample; the main thread sets it */
    _Atomic uint64_t led_until;  /* the reader sets it */
};

/* Gives a sample what another thread has read for it, which lasts until the next call. First it
 * hands the ring's handler any earlier samples that the kernel dropped, and that thread made up
 * for. */
struct snapshot_finder {
    struct error *(*find)(void *context, struct record *sample);
    void (*expect_change)(void *context); /* another of the ring's samplers is about to take over */
    void *context;
};

struct ring {
    /* Its events, and where their records go. */
    struct perf_event_attr attr;
    struct record_handler handler;
    struct snapshot_finder snapshots;  /* zeroed if nobody reads */
    struct reader_turns *reader_turns; /* of a ring of switches, whose source owns it */
    uint32_t event;
    uint32_t cpu;
    const char *name; /* for messages */
    int fd;           /* owns the mapping: the first of `fds`, or a placeholder */
    bool has_placeholder;
    task_events fds;
    VEC(struct ring_extra_fds) extra_fds;
    struct side_sampler sides[SIDE_SAMPLERS];
    _Atomic uint64_t period; /* with those; see ring_period() */
    struct dither dither;
    bool pausable; /* it starts and stops with the measuring */
    atomic_bool is_paused;
    bool samples_clock;
    bool misses_kernel; /* for lack of privilege */

    /* The kernel's buffer. Positions only grow, and wrap modulo `size`. */
    struct perf_event_mmap_page *page;
    uint8_t *data;
    size_t size; /* a power of two */
    uint64_t head, tail;
    uint8_t *wrapped; /* a copy of the record that crosses the end */

    /* The oldest record, after ring_peek(). */
    struct record next;
    size_t next_size;
    uint32_t last_born; /* the thread of the last FORK record */
    uint64_t last_time; /* of the record popped last */

    /* What did not reach the handler. The kernel tells of it in two ways: by a LOST record ahead of
     * its next write, and since Linux 6.0 by PERF_FORMAT_LOST when the event is read. */
    enum loss_kind loss_kind;
    uint64_t lost;                       /* by LOST records, plus `dropped` */
    uint64_t refused;                    /* by PERF_FORMAT_LOST ... */
    uint64_t refused_at;                 /* ... when that was last read */
    uint64_t dropped;                    /* by prof: malformed, or shed */
    uint64_t shed_until;                 /* samples before this time are dropped */
    uint64_t checked_head, checked_tail; /* at the last ring_may_have_overflowed() */
    uint64_t in_gaps;                    /* how many of the refused a RECORD_GAP has stood for */
    bool gap_is_next, suspected;
};

/* Of the sampler that runs; 0 in a pause, during bursts, and if the kernel chooses it. */
static inline uint64_t ring_period(const struct ring *ring)
{
    if (ring->is_paused || ring->attr.freq)
        return 0;
    return ring->sides[SIDE_SPARE].period ? ring->period : ring->attr.sample_period;
}

static inline uint64_t ring_all_lost(const struct ring *ring)
{
    return MAX(ring->lost, ring->refused + ring->dropped);
}

/* Whether it can have been too full for a record since the last call. */
bool ring_may_have_overflowed(struct ring *ring);
/* Whether it is nearly full, and has been written to since that call. */
bool ring_is_pressed(const struct ring *ring);
/* For kernels that do not count what they refuse: puts a gap after the records so far. */
void ring_suspect_loss(struct ring *ring, uint64_t now);

/* The kernel stores a record, then a write barrier, then data_head (perf_output_put_handle() in
 * kernel/events/ring_buffer.c). Acquiring keeps our reads of the record behind that of the head. */
static inline uint64_t ring_present_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline bool ring_header_fits(const struct ring *ring, const struct perf_event_header *header,
                                    size_t available)
{
    return header->size >= sizeof(*header) && header->size % sizeof(*header) == 0 &&
           header->size <= MIN(available, ring->size);
}

/* Copies the first `size` bytes of the record that crosses the end. */
void ring_unwrap(const struct ring *ring, size_t offset, size_t size, uint8_t *copy);

/* Notes how far the kernel has written. Later records stay unseen until the next call. */
void ring_snapshot(struct ring *ring);
/* Decodes the oldest record into `next`, and stores whether there was one. A malformed record
 * counts as lost. */
MUST_CHECK struct error *ring_peek(struct ring *ring, bool *found);
/* Gives the room of the peeked record back to the kernel. */
void ring_pop(struct ring *ring);
/* Gives back all that has been written, unread. */
void ring_skip(struct ring *ring);
