/* The periods at which a clock, or cycles, are sampled when the user has asked for a frequency.
 *
 * The kernel's frequency mode is of no use for either. It gives a clock one fixed period, with
 * which a loop can keep step. It starts each thread's cycles at a period of 1, and on Intel before
 * Linux 6.16 it stamps a sample with the next period, not its own.
 *
 * So prof sets a fixed period, and draws it anew for each run. Over that draw, samples that are far
 * apart fall independently in a loop of any length. Neighbours still say much the same of a loop as
 * long as the period, which shows if the thread runs in short slices; so the draw is as wide as
 * keeps the rate within a fifth. It avoids the period that was asked for, since timers run at just
 * such round numbers. A spare period lies on the other side of that one. */
#pragma once

#include "events/event.h"

struct sampler_periods {
    uint64_t steady, burst;       /* in the event's unit; 0 where it has no such sampler */
    uint64_t steady_ns, burst_ns; /* the same for a thread that keeps running */
    uint64_t spare;               /* for a loop that keeps step with `steady`; 0 without bursts */
};

/* `per_ns` is the event's rate in such a thread, and `limit` the kernel's highest frequency. */
struct sampler_periods periods_draw(uint64_t frequency, double per_ns, uint64_t limit,
                                    unsigned short random[3]);
/* The same on this machine. All are 0 for an event that does not follow time. */
struct sampler_periods periods_choose(const struct event_spec *event, uint64_t frequency,
                                      unsigned short random[3]);
