/* Puts the records of a perf.data file in time order, in bounded memory.
 *
 * perf empties its rings one after another and marks the end of each such round. A record can be
 * older than those of the round before, but not than those of the round before that. */
#pragma once

#include "base/vec.h"

struct queued {
    uint64_t time, arrival;
    void *bytes;
    uint32_t size, event;
};

/* Zeroed but for `deliver` and `context`, it is ready. */
struct queue {
    struct error *(*deliver)(void *context, uint32_t event, const void *bytes, size_t size);
    void *context;
    size_t limit; /* on the bytes held; 0 for the default */

    VEC(struct queued) waiting;
    size_t held;
    uint64_t arrivals, newest, newest_of_last_round, delivered_until;
    bool overflowed; /* the older half had to go before its round ended */
    uint64_t late;   /* records that then came after newer ones had gone */
};

/* Copies the record. */
MUST_CHECK struct error *queue_add(struct queue *queue, uint64_t time, uint32_t event,
                                   const void *bytes, size_t size);
MUST_CHECK struct error *queue_end_round(struct queue *queue);
MUST_CHECK struct error *queue_finish(struct queue *queue);
void queue_deinit(struct queue *queue);
