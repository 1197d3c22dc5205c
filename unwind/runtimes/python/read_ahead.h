/* Makes the many small reads of one sample cheap, by guessing them from the thread's last sample.
 *
 * A read of another process costs about 2 µs, and 0.7 µs more for each page of each range, whatever
 * its size. Most of a stack is as it was a sample ago, so the parts of pages that were needed then
 * are read first, together and each page once. Only addresses are kept between samples: every byte
 * is read anew, while the thread is held. */
#pragma once

#include "unwind/snapshot.h"

enum { PLANNED_PAGES = 255 };

/* Zeroed, it is empty. */
struct read_plan {
    uint32_t tid, count;
    struct planned_page {
        uint64_t page;
        uint16_t low, high; /* the part of it */
        uint32_t at;        /* in `bytes`, once it is read */
    } pages[PLANNED_PAGES];
    uint8_t slots[512]; /* a hash table of 1 + the place in `pages` */
};

/* Zeroed, it is ready. */
struct read_ahead {
    struct read_plan plans[4];    /* by tid */
    struct read_plan read, *next; /* what `bytes` holds, and what this sample has needed */
    const struct memory_reader *memory;
    size_t used;
    uint8_t bytes[192 << 10];
};

/* Reads ahead, and returns a reader to use in place of `memory` for this sample. */
struct memory_reader read_ahead_begin(struct read_ahead *ahead, uint32_t tid,
                                      const struct memory_reader *memory);
