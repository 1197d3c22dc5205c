#include "record/sources/sampling/lockstep.h"

#include "base/util.h"

#include <string.h>

enum {
    WINDOW = 24, /* samples; a loop that keeps step spoils about this many */
    MOST_MOVES = 3,
    MOST_PATIENCE = 63,
    LINE_BYTES = 64,
};

static void trail_add(struct lockstep_trail *trail, uint32_t place, bool counts)
{
    for (size_t lag = 0; counts && lag < LOCKSTEP_LAGS; lag++)
        trail->moves[lag] += place != trail->places[lag];
    memmove(trail->places + 1, trail->places, sizeof(trail->places) - sizeof(*trail->places));
    trail->places[0] = place;
}

static unsigned trail_take_fewest_moves(struct lockstep_trail *trail)
{
    unsigned fewest = WINDOW;
    for (size_t lag = 0; lag < LOCKSTEP_LAGS; lag++)
        fewest = MIN(fewest, trail->moves[lag]);
    memset(trail->moves, 0, sizeof(trail->moves));
    return fewest;
}

static bool judge_window(struct lockstep *lockstep)
{
    lockstep->steps = lockstep->callers.moves[0] + lockstep->lines.moves[0];
    lockstep->steps += trail_take_fewest_moves(&lockstep->lines);
    lockstep->seen = LOCKSTEP_LAGS;
    if (trail_take_fewest_moves(&lockstep->callers) > MOST_MOVES) {
        lockstep->waited = lockstep->patience = 0;
        return false;
    }
    /* Where both periods seem to keep step, going round a few places beats staying at one. */
    if (lockstep->patience && lockstep->steps > lockstep->other_steps + MOST_MOVES)
        return false;
    if (lockstep->waited++ < lockstep->patience &&
        lockstep->steps + MOST_MOVES >= lockstep->other_steps)
        return false;
    lockstep->waited = 0;
    lockstep->patience = (uint8_t)MIN(2 * lockstep->patience + 1, MOST_PATIENCE);
    return true;
}

bool lockstep_see(struct lockstep *lockstep, uint64_t period, uint32_t callers, uint64_t ip)
{
    if (period != lockstep->period)
        *lockstep = (struct lockstep){.period = period,
                                      .waited = lockstep->waited,
                                      .patience = lockstep->patience,
                                      .steps = lockstep->steps,
                                      .other_steps = lockstep->steps};
    bool counts = lockstep->seen >= LOCKSTEP_LAGS;
    trail_add(&lockstep->callers, callers, counts);
    trail_add(&lockstep->lines, (uint32_t)(ip / LINE_BYTES), counts);
    return ++lockstep->seen == LOCKSTEP_LAGS + WINDOW && judge_window(lockstep);
}
