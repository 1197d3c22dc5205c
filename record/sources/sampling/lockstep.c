#include "record/sources/sampling/lockstep.h"

#include "base/index.h"

enum {
    WINDOW = 24, /* samples; a loop that keeps step spoils about this many */
    MOST_MOVES = 3,
    MOST_PATIENCE = 63,
    PLACE_BYTES = 64,
};

static bool judge_window(struct lockstep *lockstep)
{
    unsigned fewest = WINDOW;
    for (size_t lag = 0; lag < LOCKSTEP_LAGS; lag++)
        fewest = MIN(fewest, lockstep->moves[lag]);
    lockstep->steps = lockstep->moves[0];
    memset(lockstep->moves, 0, sizeof(lockstep->moves));
    lockstep->seen = LOCKSTEP_LAGS;
    if (fewest > MOST_MOVES) {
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

bool lockstep_see(struct lockstep *lockstep, uint64_t period, uint64_t ip, uint64_t sp)
{
    if (period != lockstep->period)
        *lockstep = (struct lockstep){.period = period,
                                      .waited = lockstep->waited,
                                      .patience = lockstep->patience,
                                      .steps = lockstep->steps,
                                      .other_steps = lockstep->steps};
    uint32_t place = hash_pair(ip / PLACE_BYTES, sp);
    for (size_t lag = 0; lockstep->seen >= LOCKSTEP_LAGS && lag < LOCKSTEP_LAGS; lag++)
        lockstep->moves[lag] += place != lockstep->places[lag];
    memmove(lockstep->places + 1, lockstep->places,
            sizeof(lockstep->places) - sizeof(*lockstep->places));
    lockstep->places[0] = place;
    return ++lockstep->seen == LOCKSTEP_LAGS + WINDOW && judge_window(lockstep);
}
