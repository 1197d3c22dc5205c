/* A second look at records that still wait in a ring, from any thread. It takes nothing out.
 *
 * The ring's owner may give their room back meanwhile, and the kernel then writes over them. So
 * what was read through a tap counts only if tap_is_intact() says so afterwards. */
#pragma once

#include "record/rings/ring.h"

/* Zeroed but for its ring, it starts at the oldest record. */
struct tap {
    const struct ring *ring;
    uint64_t next, last; /* positions: of the first record not yet seen, and of the last returned */
    uint8_t *wrapped;    /* a copy of a record that crosses the end */
};

enum { TAP_ANY_TYPE = 0 };

void tap_deinit(struct tap *tap);
/* Moves past the next record of that type, and returns whether there was one. */
bool tap_next(struct tap *tap, uint32_t type, struct record *record);
/* Moves past all records, and returns whether one was a sample of a process other than the ignored.
 * If it has passed any sample, it stores the last one's time. */
bool tap_newest_sample(struct tap *tap, uint32_t ignored_pid, struct record *newest,
                       uint64_t *passed_until);
bool tap_is_intact(const struct tap *tap);
/* The bytes that the ring's owner has not yet given back. */
size_t tap_backlog(const struct tap *tap);
