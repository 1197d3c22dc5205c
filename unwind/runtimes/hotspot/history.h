/* Whether what is read from the JVM now was there at the sample, some milliseconds ago.
 *
 * A method's addresses go to another only after its class has been unloaded, and the JVM counts
 * unloaded classes among the counters that it keeps for jstat. So what has just been read holds for
 * all samples since that count was last seen to change. */
#pragma once

#include "unwind/runtimes/hotspot/vm_structs.h"

/* Zeroed but for its clock, it is ready. */
struct history {
    uint64_t (*clock)(void);
    uint64_t sampled; /* the time of the sample in hand */
    uint64_t now;     /* later than that, and earlier than any read for it */

    uint64_t counter; /* its address; 0 early on, and under -XX:-UsePerfData */
    uint64_t count;
    uint64_t sought, counted; /* when the counter was last looked for, and read */
    uint64_t unloaded;        /* a time after the last unloading; 0 if none has been seen */
};

void history_begin_sample(struct history *history, const struct vm *vm, uint64_t time);

/* Comes after a read, and gives the time from which what was read has been there. `replaced` is
 * when something else was last seen in its place, or 0. */
uint64_t history_since(struct history *history, const struct vm *vm, uint64_t replaced);

/* Comes after a read that found nothing in the place of what last ran at this time. Tells whether
 * that is what the sample met: once classes have been unloaded, another may have come and gone. */
bool history_had_no_successor(struct history *history, const struct vm *vm, uint64_t ran);

/* Whether what was last seen at this time, and has gone since, may be what the sample met. */
static inline bool history_is_recent(const struct history *history, uint64_t seen)
{
    return seen && seen + NS_PER_S / 4 > history->sampled;
}
