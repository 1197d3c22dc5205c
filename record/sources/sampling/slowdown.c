#include "record/sources/sampling/slowdown.h"

#include "record/rings/ring_events.h"

#include <errno.h>
#include <sys/ioctl.h>

enum { MOST_HELD = 64, MOST_UNHELD = 32 };

/* Any new process may be read at first (needs.h), and a short one needs all of its samples. */
enum { FREE_HOLDS = 32 };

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

static bool is_slow(const struct slowdown *slowdown)
{
    return slowdown->until == UINT64_MAX;
}

static bool is_of_fast_sampler(const struct slowdown *slowdown, const struct record *sample)
{
    vec_for_each (each, &slowdown->rings) {
        if (each->fast_id == sample->sample.id)
            return true;
    }
    return false;
}

bool slowdown_accepts(struct slowdown *slowdown, const struct record *sample,
                      uint32_t *process_held)
{
    if (sample->time >= slowdown->since && sample->time < slowdown->until &&
        is_of_fast_sampler(slowdown, sample)) {
        slowdown->has_relapsed = true;
        return false;
    }
    if (sample->sample.snapshot && process_held && *process_held < FREE_HOLDS) {
        ++*process_held;
        return true;
    }
    slowdown->held += sample->sample.snapshot != NULL;
    slowdown->unheld = sample->sample.snapshot ? 0 : slowdown->unheld + 1;
    return true;
}

/* One goes off before the other comes on, so that nothing is sampled twice. */
static void toggle(const struct slowdown *slowdown, bool enable)
{
    vec_for_each (each, &slowdown->rings) {
        const task_events *fast = &each->ring->fds, *slow = &each->ring->sides[SIDE_SLOW].fds;
        task_events_toggle(is_slow(slowdown) ? fast : slow, false);
        task_events_toggle(is_slow(slowdown) ? slow : fast, enable);
    }
}

void slowdown_enable(const struct slowdown *slowdown, bool enable)
{
    if (is_slow(slowdown))
        toggle(slowdown, enable);
}

void slowdown_update(struct slowdown *slowdown)
{
    if (is_slow(slowdown) && slowdown->unheld >= MOST_UNHELD) {
        slowdown->until = clock_ns(CLOCK_MONOTONIC);
        slowdown->held = 0;
    } else if (!is_slow(slowdown) && slowdown->held >= MOST_HELD) {
        slowdown->since = clock_ns(CLOCK_MONOTONIC);
        slowdown->until = UINT64_MAX;
    } else if (!slowdown->has_relapsed) {
        return;
    }
    slowdown->has_relapsed = false;
    toggle(slowdown, true);
}
