#include "analysis/diff/shifts.h"

#include <math.h>

enum {
    MOST_SHIFTS = 32
}; /* that are tried: from the heaviest old function to each heavy new one */

struct error *group_init(struct group *group, struct numbered *first, struct numbered *end)
{
    *group = (struct group){.first = first, .fresh = first, .end = end};
    for (struct numbered *at = first; at < end; at++) {
        at->like = at;
        group->fresh += at->side == SIDE_OLD;
    }
    for (struct numbered *at = end; at-- > group->fresh;)
        TRY(id_map_put(&group->fresh_at, (uint64_t)at->number, (uint32_t)(at - group->fresh)));
    return NULL;
}

void group_deinit(struct group *group)
{
    id_map_deinit(&group->fresh_at);
}

static struct numbered *partner_of(const struct group *group, const struct numbered *old,
                                   int64_t shift)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a group is never empty
    uint32_t at = id_map_get(&group->fresh_at, (uint64_t)(old->number + shift));
    return at == NO_ID ? NULL : &group->fresh[at];
}

/* The number of pairs and of hints that agree, and under 1 more for how alike their shares are. */
static double score_of(const struct group *group, int64_t shift)
{
    double pairs = 0, alike = 0, all = 1e-9;
    for (const struct numbered *old = group->first; old < group->fresh; old++) {
        const struct numbered *partner = partner_of(group, old, shift);
        pairs += partner != NULL;
        alike += partner ? MIN(old->share, partner->share) : 0;
        all += old->share;
    }
    for (size_t i = 0; i < group->hint_count; i++)
        pairs += pairs > 0 && group->hints[i] == shift;
    return pairs + alike / all;
}

/* Any one function meets any other at some shift, so it takes two, or that one is all. */
static int64_t best_shift(const struct group *group)
{
    int64_t best = 0;
    double most = MAX(score_of(group, 0), group->fresh - group->first > 1 ? 2 : 1);
    for (const struct numbered *at = group->fresh; at < MIN(group->end, group->fresh + MOST_SHIFTS);
         at++) {
        double score = score_of(group, at->number - group->first->number);
        best = score > most ? at->number - group->first->number : best;
        most = MAX(most, score);
    }
    for (size_t i = 0; i < group->hint_count; i++) {
        double score = score_of(group, group->hints[i]);
        best = score > most ? group->hints[i] : best;
        most = MAX(most, score);
    }
    return best;
}

static bool is_left_over(const struct numbered *numbered)
{
    return !numbered->is_paired && numbered->samples >= FEWEST_SAMPLES;
}

/* A single pair below one that is left over may have met by chance. */
static void join_the_rest(const struct group *group)
{
    size_t counts[SIDES] = {0}, pairs = 0;
    int64_t lowest = INT64_MAX;
    const struct numbered *last = NULL;
    for (const struct numbered *at = group->first; at < group->end; at++) {
        pairs += at->is_paired && at->side == SIDE_OLD;
        if (!is_left_over(at))
            continue;
        counts[at->side]++;
        lowest = MIN(lowest, at->number);
        last = at;
    }
    if (!last || !counts[SIDE_OLD] || !counts[SIDE_NEW])
        return;
    size_t joined = counts[SIDE_OLD] + counts[SIDE_NEW];
    for (struct numbered *at = group->first; at < group->end && pairs == 1; at++) {
        if (at->is_paired && at->number > lowest) {
            at->like = NULL;
            joined++;
        }
    }
    const struct numbered *like = joined == 2 ? last : NULL;
    for (struct numbered *at = group->first; at < group->end; at++)
        at->like = is_left_over(at) ? like : at->like;
}

bool group_keeps_line_not_number(const struct group *group)
{
    for (const struct numbered *old = group->first;
         old < MIN(group->fresh, group->first + MOST_SHIFTS); old++) {
        const struct numbered *same = partner_of(group, old, 0);
        for (const struct numbered *at = group->fresh; at < group->end; at++) {
            if (old->line && at->line == old->line && (!same || same->line != old->line))
                return true;
        }
    }
    return false;
}

void group_pair(const struct group *group)
{
    const int64_t shift = best_shift(group);
    for (struct numbered *old = group->first; old < group->fresh; old++) {
        struct numbered *partner = partner_of(group, old, shift);
        if (partner) {
            old->is_paired = partner->is_paired = true;
            old->like = partner;
        }
    }
    /* Those above the edit stay where they were, unless another has moved there. */
    for (struct numbered *old = group->first; old < group->fresh; old++) {
        struct numbered *partner = old->is_paired ? NULL : partner_of(group, old, 0);
        if (partner && partner->is_paired)
            old->like = NULL;
        else if (partner)
            old->is_paired = partner->is_paired = true;
    }
    /* Several on one line go together. */
    for (struct numbered *at = group->fresh; at < group->end; at++) {
        const struct numbered *heaviest = partner_of(group, at, 0);
        at->is_paired = heaviest && heaviest->is_paired;
    }
    join_the_rest(group);
}

bool group_seems_reordered(const struct group *group)
{
    double sums[SIDES] = {0}, as_paired = 0, by_rank = 0;
    for (const struct numbered *at = group->first; at < group->end; at++)
        sums[at->side] += (double)at->samples;
    if (MIN(sums[SIDE_OLD], sums[SIDE_NEW]) < FEWEST_SAMPLES)
        return false;
    for (const struct numbered *old = group->first; old < group->fresh; old++) {
        const struct numbered *paired = old->like ? partner_of(group, old->like, 0) : NULL;
        const struct numbered *ranked = group->fresh + (old - group->first);
        if (!paired || ranked >= group->end) {
            if (old->samples >= FEWEST_SAMPLES)
                return false;
            continue;
        }
        const double part = (double)old->samples / sums[SIDE_OLD];
        as_paired += fabs(part - (double)paired->samples / sums[SIDE_NEW]);
        by_rank += fabs(part - (double)ranked->samples / sums[SIDE_NEW]);
    }
    return as_paired > 0.2 && by_rank < as_paired / 4;
}
