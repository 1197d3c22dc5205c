/* Taking turns between a ring's steady sampler and its spare one, about once for each tick.
 *
 * A sampler that is off keeps what is left of its period. So if the turns are of random length,
 * where a tick falls says nothing of where the next one will, and no loop can steer them
 * (sources/sampling/resonance.h). One of the two always runs, so each sample keeps its weight.
 *
 * The burst timer starts and ends it, and makes the turns. But a sample reader that follows the
 * ticks has to know each turn exactly, and so leads while it can. */
#pragma once

#include "record/rings/ring.h"

/* Turning it off goes back to the steady sampler. */
void dither_enable(struct ring *ring, bool on);
/* Changes to the other sampler, unless it is off or another thread is at it. */
bool dither_turn(struct ring *ring);
/* For the burst timer, at each of its turns: dithers the ring if it has had samples of late, and
 * makes the turn unless the reader leads. Returns the time before which no other is needed. */
uint64_t dither_tend(struct ring *ring, uint64_t now);
