/* Merges rings by time.
 *
 * The kernel writes a mapping's record before the call that made it returns, and a thread's before
 * it runs. So if the clock is read first and the rings after, all that a record up to that time
 * depends on is already there. Later records wait in their ring, and nothing is copied. */
#pragma once

#include "record/rings/ring.h"

typedef VEC(struct ring *) ring_vec;

/* Hands each record up to `until` to its ring's handler, oldest first. LOST records are added to
 * their ring's `lost` instead. `heap` is scratch space. */
MUST_CHECK struct error *rings_merge(const ring_vec *rings, uint64_t until, ring_vec *heap);
