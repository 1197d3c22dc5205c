/* Tells changes from sampling noise: a G-test of each row's two shares, with Bonferroni's
 * correction for the number of rows. */
#include "analysis/diff.h"

#include <math.h>

/* The chance that a comparison of like with like calls anything changed. */
#define FALSE_ALARMS 0.01
/* A row with this part of the strongest evidence may as well be the cause. */
#define AS_STRONG 0.8

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"grew", "shrank", "displaced", "noise"};
    return names[verdict];
}

/* The value that a chi-squared variable with one degree of freedom exceeds by that chance. */
static double critical_value(double chance)
{
    double low = 0, high = 40;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return high * high;
}

/* How many times more a share varies than the effective number of samples implies, as it does
 * when the row's own samples are the heavy ones. */
static double dispersion(const struct cost *part, const struct cost *whole)
{
    double share = (double)part->weight / (double)whole->weight;
    if (share <= 0 || share >= 1)
        return 1;
    double spread = (1 - share) * (1 - share) * part->squares +
                    share * share * MAX(whole->squares - part->squares, 0);
    return MAX(1, spread / (share * (1 - share) * whole->squares));
}

static double deviance(double seen, double expected)
{
    return seen > 0 && expected > 0 ? 2 * seen * log(seen / expected) : 0;
}

/* G, with the sign of the change. */
static double evidence(const struct diff_row *row, const struct cost wholes[SIDES])
{
    if (!wholes[SIDE_OLD].weight || !wholes[SIDE_NEW].weight)
        return 0;
    double spread = MAX(dispersion(&row->costs[SIDE_OLD], &wholes[SIDE_OLD]),
                        dispersion(&row->costs[SIDE_NEW], &wholes[SIDE_NEW]));
    double trials[SIDES], hits[SIDES], g = 0;
    for (int side = 0; side < SIDES; side++) {
        trials[side] = cost_effective_samples(&wholes[side]) / spread;
        hits[side] = trials[side] * (double)row->costs[side].weight / (double)wholes[side].weight;
    }
    double pooled = (hits[SIDE_OLD] + hits[SIDE_NEW]) / (trials[SIDE_OLD] + trials[SIDE_NEW]);
    double excess = hits[SIDE_NEW] - pooled * trials[SIDE_NEW];
    if (!(fabs(excess) > 0.5))
        return 0;
    excess -= copysign(0.5, excess); /* Yates's correction, for rows with few samples */
    for (int side = 0; side < SIDES; side++) {
        double expected = pooled * trials[side];
        double seen = expected + (side == SIDE_NEW ? excess : -excess);
        g += deviance(seen, expected) + deviance(trials[side] - seen, trials[side] - expected);
    }
    return copysign(g, excess);
}

static bool is_open(const struct diff_row *row)
{
    return row->verdict >= VERDICT_DISPLACED;
}

/* One function's change moves every other share. So the clearest changes are set aside, and the
 * rest are judged by their shares of what remains. Returns whether it set any aside. */
static bool settle_clearest(struct diff *diff, double critical, bool all)
{
    struct cost wholes[SIDES] = {0};
    vec_for_each (row, &diff->rows) {
        for (int side = 0; side < SIDES && is_open(row); side++)
            cost_add(&wholes[side], &row->costs[side]);
    }
    double strongest = 0;
    vec_for_each (row, &diff->rows) {
        if (is_open(row))
            strongest = fmax(strongest, fabs(evidence(row, wholes)));
    }
    if (strongest < critical)
        return false;
    double needed = all ? critical : MAX(critical, AS_STRONG * strongest);
    vec_for_each (row, &diff->rows) {
        double g = is_open(row) ? evidence(row, wholes) : 0;
        if (fabs(g) >= needed)
            row->verdict = g > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    }
    return !all;
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    if (a->verdict != b->verdict)
        return COMPARE(a->verdict, b->verdict);
    int order = a->verdict == VERDICT_SHRANK ? COMPARE(a->change, b->change)
                                             : COMPARE(b->change, a->change);
    if (!order)
        order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->object, b->object);
    return order ? order : strcmp(a->file, b->file);
}

void diff_set_verdicts(struct diff *diff)
{
    enum { MOST_ROUNDS = 64 };
    const struct cost wholes[SIDES] = {diff->views[SIDE_OLD]->total, diff->views[SIDE_NEW]->total};
    double critical = critical_value(FALSE_ALARMS / (double)MAX(diff->rows.len, 1));
    vec_for_each (row, &diff->rows) {
        row->change = share_of(row->costs[SIDE_NEW].weight, wholes[SIDE_NEW].weight) -
                      share_of(row->costs[SIDE_OLD].weight, wholes[SIDE_OLD].weight);
        row->verdict = fabs(evidence(row, wholes)) >= critical ? VERDICT_DISPLACED : VERDICT_NOISE;
    }
    for (int round = 1; settle_clearest(diff, critical, round == MOST_ROUNDS);)
        round++;
    vec_sort(&diff->rows, compare_rows);
}
