/* Turns the samples of an event into the CPU time that they stand for. */
#pragma once

#include "profile/profile.h"

typedef VEC(struct sample) sample_vec;

/* Quick if they are in order already. */
void samples_sort_by_time(struct sample *samples, size_t count);

struct cpu_clock {
    uint32_t event;
    double per_event;    /* nanoseconds; or 0, and then ... */
    uint64_t per_sample; /* ... this is */
};

/* False for an event that does not keep pace with time, such as page faults. */
bool cpu_clock_init(struct cpu_clock *clock, const struct profile *profile, uint32_t event);

static inline uint64_t cpu_clock_time(const struct cpu_clock *clock, const struct sample *sample)
{
    double time = (double)sample->weight * clock->per_event + (double)clock->per_sample;
    return (uint64_t)MIN(time, 3600.0 * NS_PER_S);
}

/* About how far apart the samples of a busy thread are. */
static inline uint64_t event_sample_spacing(const struct event *event)
{
    if (event->frequency)
        return NS_PER_S / event->frequency;
    return event->period && event->unit == UNIT_NANOSECONDS ? event->period : NS_PER_MS;
}

/* What the kernel counted for all threads together; 0 if it did not. */
uint64_t counted_cpu_time(const struct profile *profile);

/* Stretches of time, from `from` up to but not including `to`. */
struct time_range {
    uint64_t from, to;
};

static inline uint64_t time_range_overlap(struct time_range range, uint64_t from, uint64_t to)
{
    from = MAX(from, range.from);
    to = MIN(to, range.to);
    return to - MIN(from, to);
}
