#include "record/sources/sampling/slowdown.h"

#include "record/rings/ring_events.h"

#include <errno.h>
#include <sys/ioctl.h>

enum { MOST_HELD = 64 };

struct error *slowdown_add_ring(struct slowdown *slowdown, struct ring *ring, uint64_t frequency)
{
    struct slowing_ring added = {.ring = ring};
    if (ioctl(ring->fd, PERF_EVENT_IOC_ID, &added.fast_id) != 0)
        return error_errno(errno, "cannot identify the sampler of %s", ring->name);
    TRY(ring_open_side_sampler(ring, SIDE_SLOW, frequency));
    return vec_push(&slowdown->rings, added);
}

void slowdown_deinit(struct slowdown *slowdown)
{
    vec_free(&slowdown->rings);
}

bool slowdown_accepts(struct slowdown *slowdown, const struct record *sample)
{
    if (!slowdown->since || sample->time < slowdown->since) {
        slowdown->held += sample->sample.snapshot != NULL;
        return true;
    }
    vec_for_each (each, &slowdown->rings) {
        if (each->fast_id == sample->sample.id) {
            slowdown->has_relapsed = true;
            return false;
        }
    }
    return true;
}

void slowdown_enable(const struct slowdown *slowdown, bool enable)
{
    if (!slowdown->since)
        return;
    vec_for_each (each, &slowdown->rings) {
        task_events_toggle(&each->ring->fds, false);
        task_events_toggle(&each->ring->sides[SIDE_SLOW].fds, enable);
    }
}

void slowdown_update(struct slowdown *slowdown)
{
    if (slowdown->since ? !slowdown->has_relapsed : slowdown->held < MOST_HELD)
        return;
    slowdown->since = slowdown->since ? slowdown->since : clock_ns(CLOCK_MONOTONIC);
    slowdown->has_relapsed = false;
    slowdown_enable(slowdown, true);
}
