/* Waits whose stack was sampled after mapping records were lost, before /proc made up for them.
 *
 * A running thread soon has another sample, but a sleeping one may never. So its record is kept,
 * and unwound again once the records have caught up with /proc. That is sound as long as the thread
 * is in the same wait: the code that it will return to cannot have been unmapped. */
#pragma once

#include "record/sources/off_cpu/switch_tracker.h"

struct unmapped_wait {
    struct record record;
    void *bytes;    /* what the record points to */
    uint32_t stack; /* the best so far */
    uint64_t retry_after;
};

/* Zeroed, it is empty. Times are the records'. */
struct unmapped_waits {
    VEC(struct unmapped_wait) all;
    struct id_map place_of_tid;
    uint64_t retry_after; /* the earliest */
};

void unmapped_waits_deinit(struct unmapped_waits *waits);
/* `now` is later than the pipeline's look at /proc. */
MUST_CHECK struct error *unmapped_waits_add(struct unmapped_waits *waits,
                                            const struct record *record, uint32_t stack,
                                            uint64_t now);
/* The thread's wait is over. */
MUST_CHECK struct error *unmapped_waits_remove(struct unmapped_waits *waits, uint32_t tid);
/* The records have reached `time`. */
MUST_CHECK struct error *unmapped_waits_retry(struct unmapped_waits *waits,
                                              struct switch_tracker *tracker, uint64_t time);
