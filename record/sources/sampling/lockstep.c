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

/* A stack that ends otherwise says nothing, nor does a trunk from an earlier file. */
static uint32_t common_stack(const struct profile *profile, uint32_t trunk, uint32_t stack)
{
    const struct stack *stacks = profile->stacks.at;
    if (trunk >= profile->stacks.len)
        return stack;
    if (stacks[trunk].end != stacks[stack].end)
        return trunk;
    while (trunk != stack) {
        if (trunk > stack)
            trunk = stacks[trunk].parent;
        else
            stack = stacks[stack].parent;
    }
    return trunk;
}

static bool has_waited(uint8_t *waited, uint8_t *patience)
{
    if ((*waited)++ < *patience)
        return false;
    *waited = 0;
    *patience = (uint8_t)MIN(2 * *patience + 1, MOST_PATIENCE);
    return true;
}

/* Of two trunks on one path, the longer has the higher id. */
static bool judge_trunk(struct lockstep_trunks *trunks)
{
    const uint32_t trunk = trunks->present, other = trunks->other, last = trunks->last;
    trunks->last = trunk;
    trunks->other = 0;
    if (trunk < other) {
        trunks->best = trunk;
        return false;
    }
    if (trunk == other) /* it may just not have left its part yet */
        trunks->other = other;
    else if (other)
        return true;
    bool stays = trunk == last || !last;
    trunks->patience -= !stays && trunks->patience;
    return stays && trunk != trunks->best && has_waited(&trunks->waited, &trunks->patience);
}

static bool judge_window(struct lockstep *lockstep)
{
    lockstep->steps = lockstep->callers.moves[0] + lockstep->lines.moves[0];
    lockstep->steps += trail_take_fewest_moves(&lockstep->lines);
    lockstep->seen = LOCKSTEP_LAGS;
    if (trail_take_fewest_moves(&lockstep->callers) > MOST_MOVES) {
        bool creeps = 2 * lockstep->steps + MOST_MOVES < lockstep->other_steps;
        /* Not all at once: a thread with one hot place has such a window now and then. */
        lockstep->patience -= lockstep->patience > 0;
        return judge_trunk(&lockstep->trunks) || creeps;
    }
    lockstep->trunks.last = lockstep->trunks.present;
    /* Where both periods seem to keep step, going round a few places beats staying at one. */
    if (lockstep->patience && lockstep->steps > lockstep->other_steps + MOST_MOVES)
        return false;
    if (lockstep->steps + MOST_MOVES < lockstep->other_steps)
        lockstep->waited = lockstep->patience;
    return has_waited(&lockstep->waited, &lockstep->patience);
}

bool lockstep_see(struct lockstep *lockstep, const struct profile *profile, uint64_t period,
                  uint32_t callers, uint64_t ip)
{
    struct lockstep_trunks *trunks = &lockstep->trunks;
    if (period != lockstep->period) {
        trunks->other = trunks->last;
        *lockstep = (struct lockstep){.period = period,
                                      .trunks = *trunks,
                                      .waited = lockstep->waited,
                                      .patience = lockstep->patience,
                                      .steps = lockstep->steps,
                                      .other_steps = lockstep->steps};
    }
    if (lockstep->seen <= LOCKSTEP_LAGS)
        trunks->present = callers;
    else if (lockstep->seen % 2 == 0)
        trunks->present = common_stack(profile, trunks->present, callers);
    bool counts = lockstep->seen >= LOCKSTEP_LAGS;
    trail_add(&lockstep->callers, callers, counts);
    trail_add(&lockstep->lines, (uint32_t)(ip / LINE_BYTES), counts);
    return ++lockstep->seen == LOCKSTEP_LAGS + WINDOW && judge_window(lockstep);
}
