/* The verdicts of prof stat --vs on seeded rounds from machines of several tempers. */
#include "analysis/counts/paired_runs.h"
#include "tests/support/check.h"

#include <math.h>

enum { ROWS = 3, TRIALS = 4000 };

/* What a run measures, given the time at which it starts. */
typedef double machine(unsigned short seed[3], unsigned step);

static double steady(unsigned short seed[3], unsigned step)
{
    return 1e6 + 1e4 * sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static double with_outliers(unsigned short seed[3], unsigned step)
{
    return steady(seed, step) + (erand48(seed) < 0.2 ? 1e6 / (1.01 - erand48(seed)) : 0);
}

static double drifting(unsigned short seed[3], unsigned step)
{
    return steady(seed, step) * (1 + step * 0.05);
}

static double of_few_values(unsigned short seed[3], unsigned step)
{
    return 50 + floor(2 * erand48(seed));
}

/* The share of trials in which any row gets that verdict. */
static double rate_of(enum verdict verdict, machine *measure, unsigned rounds, double factor)
{
    unsigned short seed[3] = {1, 2, 3};
    unsigned found = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        struct paired_runs paired = {0};
        for (unsigned round = 0; round < rounds; round++) {
            struct count_cell cells[SIDES][ROWS];
            unsigned first = erand48(seed) < 0.5;
            for (unsigned i = 0; i < SIDES * ROWS; i++) {
                unsigned side = i / ROWS;
                double value = measure(seed, 2 * round + (side != first)) * (side ? factor : 1);
                cells[side][i % ROWS] = (struct count_cell){true, .value = (uint64_t)value};
            }
            assert_null(
                paired_runs_add(&paired, (const struct count_cell *[]){cells[0], cells[1]}, ROWS));
        }
        paired_runs_judge(&paired);
        bool any = false;
        vec_for_each (row, &paired.rows)
            any |= row->verdict == verdict;
        found += any;
        paired_runs_deinit(&paired);
    }
    return (double)found / TRIALS;
}

static void equal_commands_are_noise_in_95_percent(void **state)
{
    machine *machines[] = {steady, with_outliers, drifting, of_few_values};
    const unsigned rounds[] = {2, 3, 5, 10, 30};
    for (size_t m = 0; m < ARRAY_SIZE(machines); m++) {
        /* Under a drift, a few rounds differ by their order, which the caller balances. */
        for (size_t r = machines[m] == drifting ? 3 : 0; r < ARRAY_SIZE(rounds); r++) {
            double wrong = rate_of(VERDICT_GREW, machines[m], rounds[r], 1) +
                           rate_of(VERDICT_SHRANK, machines[m], rounds[r], 1);
            assert_true(wrong < 0.06); /* 5%, and three standard errors of these trials */
        }
    }
}

static void a_change_of_twice_the_spread_shows(void **state)
{
    assert_true(rate_of(VERDICT_GREW, steady, 10, 1.02) > 0.95);
    assert_true(rate_of(VERDICT_SHRANK, steady, 10, 0.98) > 0.95);
}

static struct paired_row judged(const uint64_t *news, size_t rounds, enum count_status status)
{
    struct paired_runs paired = {0};
    for (size_t i = 0; i < rounds; i++) {
        struct count_cell old = {true, .value = 10000}, new = {true, status, news[i]};
        assert_null(paired_runs_add(&paired, (const struct count_cell *[]){&old, &new}, 1));
    }
    paired_runs_judge(&paired);
    struct paired_row row = paired.rows.at[0];
    paired_runs_deinit(&paired);
    return row;
}

static void margins_are_those_of_the_t_table(void **state)
{
    const uint64_t news[] = {9000, 11000, 10000, 12000, 8000};
    assert_float_equal(judged(news, 2, COUNT_EXACT).margin, 12.706 * 1000, 1);
    assert_float_equal(judged(news, 4, COUNT_EXACT).margin, 3.182 * sqrt(5e6 / 3 / 4), 1);
    assert_float_equal(judged(news, 5, COUNT_EXACT).margin, 2.776 * sqrt(1e7 / 4 / 5), 1);
}

static void one_more_in_every_round_shows_unless_it_is_a_bound(void **state)
{
    const uint64_t news[] = {10001, 10001, 10001, 10001, 10001};
    assert_int_equal(judged(news, 5, COUNT_EXACT).verdict, VERDICT_GREW);
    assert_float_equal(judged(news, 5, COUNT_EXACT).margin, 0, 0);
    assert_int_equal(judged(news, 5, COUNT_INCOMPLETE).verdict, VERDICT_UNTESTED);
    assert_int_equal(judged(news, 1, COUNT_EXACT).verdict, VERDICT_UNTESTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_commands_are_noise_in_95_percent),
        cmocka_unit_test(a_change_of_twice_the_spread_shows),
        cmocka_unit_test(margins_are_those_of_the_t_table),
        cmocka_unit_test(one_more_in_every_round_shows_unless_it_is_a_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
