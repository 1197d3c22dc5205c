#include "record/sources/sampling/scatter.h"

#include <math.h>
#include <sys/ioctl.h>

/* It fails above kernel.perf_event_max_sample_rate, and the last frequency then stays. */
static void set_frequency(const task_events *events, uint64_t frequency)
{
    vec_for_each (event, events)
        ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &frequency);
}

void scatter_update(struct scatter *scatter)
{
    const double golden = 0.6180339887; /* its multiples fill a range evenly, however few */
    const uint64_t now = scatter->rings.len && scatter->has_births ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (!now || now < scatter->change_at)
        return;
    scatter->has_births = false;
    scatter->change_at = now + NS_PER_MS;
    const double factor = pow(3, fmod(++scatter->changes * golden, 1) - 0.5);
    vec_for_each (each, &scatter->rings) {
        const struct ring *ring = *each;
        set_frequency(&ring->fds, (uint64_t)ceil(factor * (double)ring->attr.sample_freq));
        set_frequency(&ring->sides[SIDE_SLOW].fds,
                      (uint64_t)ceil(factor * (double)ring->sides[SIDE_SLOW].period));
    }
}
