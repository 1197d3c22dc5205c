#include "record/rings/dither.h"

#include "record/rings/ring_events.h"

/* For a moment both run, or neither. Changing the order makes those errors cancel. */
static void turn(struct ring *ring)
{
    uint64_t cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID), cost = ring->dither.cost;
    uint32_t turns = ++ring->dither.turns;
    const task_events *spare = &ring->sides[SIDE_SPARE].fds;
    const task_events *next = turns & 1 ? spare : &ring->fds,
                      *last = turns & 1 ? &ring->fds : spare;
    bool overlaps = turns & 2;
    ring->period = turns & 1 ? ring->sides[SIDE_SPARE].period : ring->attr.sample_period;
    task_events_toggle(overlaps ? next : last, overlaps);
    task_events_toggle(overlaps ? last : next, !overlaps);
    cpu_time = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    ring->dither.cost = cost ? (7 * cost + cpu_time) / 8 : cpu_time;
}

void dither_enable(struct ring *ring, bool on)
{
    struct dither *dither = &ring->dither;
    if (on == dither->is_on)
        return;
    pthread_mutex_lock(&dither->lock);
    dither->is_on = on;
    if (dither->turns & 1)
        turn(ring);
    pthread_mutex_unlock(&dither->lock);
}

bool dither_turn(struct ring *ring)
{
    struct dither *dither = &ring->dither;
    if (pthread_mutex_trylock(&dither->lock) != 0)
        return false;
    bool is_on = dither->is_on;
    if (is_on)
        turn(ring);
    pthread_mutex_unlock(&dither->lock);
    return is_on;
}

uint64_t dither_tend(struct ring *ring, uint64_t now)
{
    const uint64_t two_drains = 500 * NS_PER_MS;
    const struct dither *dither = &ring->dither;
    dither_enable(ring, now < dither->sampled_at + two_drains);
    uint64_t led_until = dither->led_until;
    if (now >= led_until)
        dither_turn(ring);
    return dither->is_on ? led_until : now + two_drains / 10;
}
