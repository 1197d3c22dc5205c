/* Gives each row of a diff its verdict: a G-test of its two shares, with Bonferroni's
 * correction for the number of rows. report/flamegraph/web/verdicts.js is its twin, for selections
 * that are made in the browser. */
#include "analysis/diff/diff.h"
#include "analysis/significance.h"

#include <math.h>

/* The chance that a comparison of like with like calls anything changed. */
#define FALSE_ALARMS 0.01
/* A row with this part of the strongest evidence may as well be the cause. */
#define AS_STRONG 0.8

/* Fewer samples than this in the rows that did not change are no yardstick. */
#define FEWEST_STEADY 10

/* The times of identical runs seldom differ by a greater factor. */
#define DRIFT 1.2

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"grew", "shrank", "displaced", "noise", "untested"};
    return names[verdict];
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

/* G, with the sign of the change. */
static double evidence(const struct diff_row *row, const struct cost wholes[SIDES])
{
    if (!wholes[SIDE_OLD].weight || !wholes[SIDE_NEW].weight)
        return 0;
    double spread = MAX(dispersion(&row->costs[SIDE_OLD], &wholes[SIDE_OLD]),
                        dispersion(&row->costs[SIDE_NEW], &wholes[SIDE_NEW]));
    struct sampled_share shares[SIDES];
    for (int side = 0; side < SIDES; side++)
        shares[side] = (struct sampled_share){
            .share = (double)row->costs[side].weight / (double)wholes[side].weight,
            .samples = cost_effective_samples(&wholes[side]) / spread};
    return significance_evidence(shares[SIDE_OLD], shares[SIDE_NEW]);
}

static bool is_open(const struct diff_row *row)
{
    return row->verdict >= VERDICT_DISPLACED;
}

/* Such a row has changed by any yardstick, and so says nothing of which is right. */
static bool came_or_went(const struct diff_row *row)
{
    return !row->costs[SIDE_OLD].weight || !row->costs[SIDE_NEW].weight;
}

static void add_up_open_rows(struct diff *diff)
{
    memset(diff->steady, 0, sizeof(diff->steady));
    vec_for_each (row, &diff->rows) {
        for (int side = 0; side < SIDES && is_open(row); side++)
            cost_add(&diff->steady[side], &row->costs[side]);
    }
}

/* Whether the row costs about what it did, so that its share moved because the whole did. Shares
 * alone cannot tell that: of two rows, each is as strong evidence as the other. */
static bool kept_its_cost(const struct diff_row *row, const struct cost wholes[SIDES])
{
    if (came_or_went(row))
        return false;
    double own = log((double)row->costs[SIDE_NEW].weight / (double)row->costs[SIDE_OLD].weight);
    double whole = log((double)wholes[SIDE_NEW].weight / (double)wholes[SIDE_OLD].weight);
    return fabs(own) < fabs(own - whole) / 2;
}

/* The evidence among the open rows. A row that lost both share and cost has not grown, however much
 * more the others lost, and likewise the other way round. */
static double own_evidence(const struct diff_row *row, const struct cost wholes[SIDES])
{
    double g = is_open(row) ? evidence(row, wholes) : 0;
    double added = (double)row->costs[SIDE_NEW].weight - (double)row->costs[SIDE_OLD].weight;
    return g * row->change < 0 && g * added < 0 ? 0 : g;
}

/* One function's change moves every other share. So the clearest changes are set aside, and the
 * rest are judged by their shares of what remains. Returns whether it set any aside. */
static bool settle_clearest(struct diff *diff, double critical, bool all)
{
    const struct cost *wholes = diff->steady;
    double strongest = 0, strongest_mover = 0;
    vec_for_each (row, &diff->rows) {
        double g = fabs(own_evidence(row, wholes));
        strongest = fmax(strongest, g);
        if (g > strongest_mover && !kept_its_cost(row, wholes))
            strongest_mover = g;
    }
    if (strongest < critical)
        return false;
    /* Among functions, cost only breaks ties: a run may be longer by just what one of them gained.
     * A rollup's rows are sums of many, which seldom keep their cost by chance. */
    bool movers_first = strongest_mover >= MAX(critical, diff->parent ? 0 : AS_STRONG * strongest);
    double needed =
        MAX(critical, all ? 0 : AS_STRONG * (movers_first ? strongest_mover : strongest));
    vec_for_each (row, &diff->rows) {
        double g = own_evidence(row, wholes);
        if (fabs(g) >= needed && !(movers_first && kept_its_cost(row, wholes)))
            row->verdict = g > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    }
    add_up_open_rows(diff);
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

bool diff_is_testable(const struct diff *diff)
{
    return !view_event_is(diff->views[SIDE_OLD], EVENT_UNCOUNTED) &&
           !view_event_is(diff->views[SIDE_NEW], EVENT_UNCOUNTED);
}

/* Whether a share can be shown to have moved only with the rows that did not change. */
static bool has_yardstick(const struct diff *diff)
{
    return cost_effective_samples(&diff->steady[SIDE_OLD]) >= FEWEST_STEADY &&
           cost_effective_samples(&diff->steady[SIDE_NEW]) >= FEWEST_STEADY;
}

/* For a row that did not change. */
static enum verdict verdict_by_share(const struct diff *diff, const struct diff_row *row,
                                     const struct cost wholes[SIDES])
{
    return fabs(evidence(row, wholes)) >= diff->critical ? VERDICT_DISPLACED : VERDICT_NOISE;
}

static double ratio_beyond_drift(const struct cost costs[SIDES])
{
    double ratio = (double)costs[SIDE_NEW].weight / (double)costs[SIDE_OLD].weight;
    return fabs(log(ratio)) >= log(DRIFT) ? ratio : 0;
}

double diff_steady_ratio(const struct diff *diff)
{
    return has_yardstick(diff) ? ratio_beyond_drift(diff->steady) : 0;
}

static bool is_unchanged_in_cost(const struct diff_row *row, double steady_ratio)
{
    double own = log((double)row->costs[SIDE_NEW].weight / (double)row->costs[SIDE_OLD].weight);
    return !is_open(row) && fabs(own) < fmin(fabs(log(steady_ratio)) / 3, log(DRIFT));
}

/* Shares take the largest group of rows that kept their ratios for the unchanged one. But a loop
 * that runs half as often changes all its functions alike. So if, between whole runs, that group's
 * cost has moved far and the rows that seemed to change cost what they did, those are the
 * yardstick. A group too small to tell goes by the whole. */
static void judge_against_unchanged_costs(struct diff *diff, const struct cost wholes[SIDES])
{
    const double ratio = ratio_beyond_drift(has_yardstick(diff) ? diff->steady : wholes);
    const size_t runs = view_whole_runs(diff->views[SIDE_OLD]);
    if (!ratio || !runs || runs != view_whole_runs(diff->views[SIDE_NEW]))
        return;
    struct cost kept[SIDES] = {0};
    uint64_t changed = 0;
    vec_for_each (row, &diff->rows) {
        for (int side = 0; side < SIDES && !is_open(row) && !came_or_went(row); side++) {
            changed += row->costs[side].weight;
            if (is_unchanged_in_cost(row, ratio))
                cost_add(&kept[side], &row->costs[side]);
        }
    }
    if (2 * (kept[SIDE_OLD].weight + kept[SIDE_NEW].weight) <= changed)
        return;
    vec_for_each (row, &diff->rows) {
        struct cost with_kept[SIDES] = {kept[SIDE_OLD], kept[SIDE_NEW]};
        for (int side = 0; side < SIDES; side++)
            cost_add(&with_kept[side], &row->costs[side]);
        double g = is_unchanged_in_cost(row, ratio) ? 0 : evidence(row, with_kept);
        if (fabs(g) >= diff->critical)
            row->verdict = g > 0 ? VERDICT_GREW : VERDICT_SHRANK;
        else
            row->verdict = verdict_by_share(diff, row, wholes);
    }
    memcpy(diff->steady, kept, sizeof(kept));
    diff->judged_by_cost = true;
}

void diff_set_verdicts(struct diff *diff)
{
    enum { MOST_ROUNDS = 64 };
    const struct cost wholes[SIDES] = {diff->views[SIDE_OLD]->total, diff->views[SIDE_NEW]->total};
    double critical = significance_threshold(FALSE_ALARMS / (double)MAX(diff->rows.len, 1));
    bool testable = diff_is_testable(diff);
    diff->critical = critical;
    vec_for_each (row, &diff->rows) {
        row->change = share_of(row->costs[SIDE_NEW].weight, wholes[SIDE_NEW].weight) -
                      share_of(row->costs[SIDE_OLD].weight, wholes[SIDE_OLD].weight);
        row->verdict = testable ? verdict_by_share(diff, row, wholes) : VERDICT_UNTESTED;
    }
    add_up_open_rows(diff);
    for (int round = 1; testable && settle_clearest(diff, critical, round == MOST_ROUNDS);)
        round++;
    vec_for_each (row, &diff->rows) {
        if (row->verdict == VERDICT_DISPLACED && (came_or_went(row) || !has_yardstick(diff)) &&
            !kept_its_cost(row, wholes))
            row->verdict = row->change > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    }
    judge_against_unchanged_costs(diff, wholes);
    vec_sort(&diff->rows, compare_rows);
}

/* G for a part's shares of two bases, whose samples are like the rest. */
static double evidence_among(const struct diff *diff, const uint64_t weights[SIDES],
                             const double bases[SIDES])
{
    struct sampled_share shares[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct cost *whole = &diff->views[side]->total;
        shares[side] = (struct sampled_share){.share = (double)weights[side] / bases[side],
                                              .samples = cost_effective_samples(whole) *
                                                         bases[side] / (double)whole->weight};
    }
    return significance_evidence(shares[SIDE_OLD], shares[SIDE_NEW]);
}

/* A part has changed if its share has, and also its ratio to the rows that did not change. */
enum verdict diff_verdict_of_part(const struct diff *diff, const uint64_t weights[SIDES])
{
    if (!diff_is_testable(diff))
        return VERDICT_UNTESTED;
    double wholes[SIDES], with_steady[SIDES];
    bool any_changed = false;
    for (int side = 0; side < SIDES; side++) {
        wholes[side] = (double)diff->views[side]->total.weight;
        with_steady[side] = (double)diff->steady[side].weight + (double)weights[side];
        any_changed |= diff->steady[side].weight < diff->views[side]->total.weight;
    }
    double g = evidence_among(diff, weights, wholes);
    if (fabs(g) < diff->critical)
        return VERDICT_NOISE;
    if (any_changed && has_yardstick(diff) &&
        evidence_among(diff, weights, with_steady) * copysign(1, g) < diff->critical)
        return VERDICT_DISPLACED;
    return g > 0 ? VERDICT_GREW : VERDICT_SHRANK;
}
