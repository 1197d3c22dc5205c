/* Sampling in bursts: the same number of samples, taken close together at random times.
 *
 * An inherited sampler has two faults, both of which grow with its period:
 *
 * 1. Each new thread gets a whole period on each CPU (inherit_event() in kernel/events/core.c), so
 *    nothing sees the start of a thread, and a short one is not seen at all.
 * 2. A clock's timer is cancelled and set again at each context switch
 *    (perf_swevent_start_hrtimer()), which in a VM costs more than the switch.
 *
 * No ioctl changes the period of threads that exist, but IOC_ENABLE and IOC_DISABLE reach them all.
 * So each ring has a second sampler with a short period. During bursts the steady one is off, time
 * is cut into slots, and the second runs once in each slot, at a random place and on all CPUs at
 * once. Each toggle interrupts a CPU once for every thread and ring, which is why bursts are used
 * only where they pay: see burst_demand.h.
 *
 * A new thread's samples come at whole periods of its life. So that those are not always the same
 * moments, the period that new threads inherit keeps changing, within a factor of two.
 *
 * Outside bursts, a spare sampler takes turns with the steady one, when lockstep.h says so; and at
 * every tick (rings/dither.h) when resonance.h does.
 *
 * A thread of its own does the toggling. It can be late, and a thread that is being born can miss a
 * toggle, so it logs what it meant, and bursts_place() holds each sample against that log. */
#pragma once

#include "record/rings/ring.h"
#include "record/sources/sampling/burst_demand.h"
#include "record/sources/sampling/periods.h"

struct bursts;

/* Starts the thread, which would inherit any event that is open on prof by now. */
MUST_CHECK struct error *bursts_create(const struct sampler_periods *periods,
                                       const unsigned short random[3], struct bursts **bursts);
/* Comes before the rings go. */
void bursts_destroy(struct bursts *bursts);
/* A ring with all three samplers. All are added before the first bursts_want(). */
MUST_CHECK struct error *bursts_add_ring(struct bursts *bursts, struct ring *ring);

/* Changes to bursts, or back to steady sampling, soon. */
void bursts_want(struct bursts *bursts, enum burst_style style);
/* Changes from the steady sampler to the spare one, or back, soon. Not during bursts. */
void bursts_swap_periods(struct bursts *bursts);
/* Dithers the rings that have samples, from soon until that time. Not during bursts. */
void bursts_dither(struct bursts *bursts, uint64_t until);
/* Ends any bursts or dithering, and toggles nothing from its return until they are wanted again.
 * The steady sampler may be on or off. */
void bursts_halt(struct bursts *bursts);
/* Whether the thread has left the bursts because toggling took too long. Asking clears it. */
bool bursts_were_too_costly(struct bursts *bursts);

struct burst_place {
    enum { PLACE_STEADY, PLACE_SPARE, PLACE_DITHERED, PLACE_BETWEEN_BURSTS, PLACE_IN_BURST } kind;
    uint8_t number;  /* of the burst; never 0 */
    uint8_t periods; /* its length */
    uint64_t start, end;
};

/* Which sampler was meant to run at a time. Times are CLOCK_MONOTONIC, and must not go back. */
struct burst_place bursts_place(struct bursts *bursts, uint64_t time);
