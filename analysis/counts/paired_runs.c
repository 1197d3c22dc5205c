#include "analysis/counts/paired_runs.h"

#include <math.h>

struct error *paired_runs_add(struct paired_runs *paired,
                              const struct count_cell *const cells[SIDES], size_t count)
{
    TRY(vec_extend(&paired->rows, count, 0));
    for (size_t i = 0; i < count; i++) {
        struct paired_row *row = &paired->rows.at[i];
        for (enum side side = 0; side < SIDES; side++) {
            const struct count_cell *cell = &cells[side][i];
            row->status = MAX(row->status, cell->present ? cell->status : COUNT_UNAVAILABLE);
            moments_add(&row->sides[side], cell->value);
        }
        /* Moments are of unsigned values, and an offset leaves their spread as it is. */
        uint64_t difference = cells[SIDE_NEW][i].value - cells[SIDE_OLD][i].value;
        moments_add(&row->differences, difference + (UINT64_C(1) << 62));
    }
    paired->rounds++;
    return NULL;
}

/* P(|t| < sqrt(freedom) * tan(angle)), by the finite series for whole degrees of freedom. */
static double student_within(double angle, uint64_t freedom)
{
    bool odd = freedom % 2;
    double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (uint64_t power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

/* The value that |t| exceeds by that chance. */
static double student_threshold(double chance, uint64_t freedom)
{
    double low = 0, high = M_PI_2;
    while (high - low > 1e-12) {
        double middle = (low + high) / 2;
        *(1 - student_within(middle, freedom) > chance ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(high);
}

/* A lower bound says nothing of a change. */
static bool is_testable(const struct paired_row *row)
{
    return row->differences.count > 1 && row->status < COUNT_INCOMPLETE;
}

static double variance_of_differences(const struct paired_row *row)
{
    /* Counts are whole, so a few differences can be equal by chance, and show no spread where there
     * is one. Unless neither side has moved in enough rounds, each is taken to be rounded. */
    enum { ROUNDS_THAT_SHOW_CONSTANCY = 5 };
    const double of_two_roundings = 2.0 / 12;
    bool constant = row->differences.count >= ROUNDS_THAT_SHOW_CONSTANCY;
    for (enum side side = 0; side < SIDES; side++)
        constant &= row->sides[side].spread.least == row->sides[side].spread.most;
    double deviation = row->differences.spread.deviation;
    return constant ? 0 : deviation * deviation + of_two_roundings;
}

void paired_runs_judge(struct paired_runs *paired)
{
    size_t tested = 0;
    vec_for_each (row, &paired->rows)
        tested += is_testable(row);
    double threshold = tested ? student_threshold(0.05 / (double)tested, paired->rounds - 1) : 0;
    vec_for_each (row, &paired->rows) {
        row->change = (double)(row->sides[SIDE_NEW].mean - row->sides[SIDE_OLD].mean);
        row->margin = NAN;
        row->verdict = VERDICT_UNTESTED;
        if (!is_testable(row))
            continue;
        bool all_zero = !row->sides[SIDE_OLD].spread.most && !row->sides[SIDE_NEW].spread.most;
        row->margin =
            all_zero ? 0 : threshold * sqrt(variance_of_differences(row) / (double)paired->rounds);
        row->verdict = fabs(row->change) <= row->margin ? VERDICT_NOISE
                       : row->change > 0                ? VERDICT_GREW
                                                        : VERDICT_SHRANK;
    }
}

void paired_runs_deinit(struct paired_runs *paired)
{
    vec_free(&paired->rows);
}
