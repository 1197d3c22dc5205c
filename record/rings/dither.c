#include "record/rings/dither.h"

#include "record/rings/ring_events.h"

/* For a moment both run, or neither. Changing the order makes those errors cancel. */
static void turn(struct ring *ring)
{
    uint32_t turns = ++ring->dither.turns;
    const task_events *spare = &ring->sides[SIDE_SPARE].fds;
    const task_events *next = turns & 1 ? spare : &ring->fds,
                      *last = turns & 1 ? &ring->fds : spare;
    bool overlaps = turns & 2;
    task_events_toggle(overlaps ? next : last, overlaps);
    task_events_toggle(overlaps ? last : next, !overlaps);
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
